import { numberIn, readNumber } from '../number.ts';
import type { Parser } from './parser.ts';
import { addValue, enterStep, resultOfSteps, type Steps, startSteps } from './steps.ts';

const STEP = /iteration +(\d+) *\//;
/** BigScience's fork prints seconds. */
const TIME = /time per iteration \((m?s)\): *([^\s|]+)/;
/** Megatron-LM, then Megatron-DeepSpeed, whose figure is per GPU too. */
const TFLOPS = /TFLOP(?:\/s\/GPU\)|s): *([^\s|]+)/;
const NEOX_TFLOPS = /flops per GPU: *([\d.]+)TFLOPS/;

export const megatron: Parser<Steps> = {
  name: 'megatron',
  looksFor: 'a line with "elapsed time per iteration"',
  metrics: {
    step_time: { unit: 'ms', better: 'lower' },
    tflops_per_gpu: { unit: 'TFLOP/s', better: 'higher', per: 'gpu', optional: true },
  },
  needles: ['elapsed time per iteration ('],
  start: (medianLimit) => startSteps(['step_time', 'tflops_per_gpu'], medianLimit),
  read(state: Steps, line: string): void {
    const step = STEP.exec(line);
    const time = TIME.exec(line);
    if (!step || !time || !enterStep(state, Number(step[1]), line)) return;
    const elapsed = readNumber(time[2] as string);
    addValue(state, 'step_time', typeof elapsed === 'number' ? elapsed * (time[1] === 's' ? 1000 : 1) : null);
    const tflops = numberIn(line, TFLOPS);
    addValue(state, 'tflops_per_gpu', tflops === undefined ? numberIn(line, NEOX_TFLOPS) : tflops);
  },
  result: resultOfSteps,
};
