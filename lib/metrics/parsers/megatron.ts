import { toNumber } from '../number.ts';
import type { Parser } from './parser.ts';
import { addValue, enterStep, resultOfSteps, type Steps, startSteps } from './steps.ts';

/**
 * The step, the `s` of BigScience's fork, which prints seconds, the time, and Megatron-LM's TFLOP/s.
 * Primus prints a running mean after each value, as in 654.5/735.1.
 */
const LINE =
  /iteration +(\d+) *\/(?:[^|]*\|)+? *elapsed time per iteration \((?:ms|(s))\): *([^\s|/]+)(?: \| throughput per GPU \(TFLOP\/s\/GPU\): *([^\s|/]+))?/;
/** Where forks print it. Megatron-DeepSpeed's TFLOPs is per GPU too. */
const TFLOPS = /(?:TFLOP(?:\/s\/GPU\)|s):|flops per GPU:(?= *[\d.]+T)) *([^\s|/T]+)/;

type State = Steps<'step_time' | 'tflops_per_gpu'>;

export const megatron: Parser<State> = {
  name: 'megatron',
  looksFor: 'a line with "elapsed time per iteration"',
  metrics: {
    step_time: { unit: 'ms', better: 'lower' },
    tflops_per_gpu: { unit: 'TFLOP/s', better: 'higher', per: 'gpu', optional: true },
  },
  needles: ['n (ms)', 'n (s):'],
  start: (medianLimit) => startSteps(['step_time', 'tflops_per_gpu'], medianLimit),
  read(state: State, line: string): void {
    const match = LINE.exec(line);
    if (!match || !enterStep(state, toNumber(match[1]) ?? 0, line)) return;
    const elapsed = toNumber(match[3]);
    addValue(state.columns.step_time, elapsed && match[2] ? elapsed * 1000 : elapsed);
    addValue(state.columns.tflops_per_gpu, toNumber(match[4] ?? TFLOPS.exec(line)?.[1]));
  },
  result: resultOfSteps,
};
