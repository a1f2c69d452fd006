import { numberIn } from '../number.ts';
import type { Parser } from './parser.ts';
import { addValue, enterStep, resultOfSteps, type Steps, startSteps } from './steps.ts';

/** Validation prints a speed of its own. */
const STEP = /step:(?<!(?:_|(?:validat(?:e|ion)|evaluation|val):? {0,2})step:) *(\d+)/;
/** Older versions call it words per second. A colour that has lost its escape byte leaves `[34m`. */
const TOKENS = /(?: |\[\d+m)[tw]ps: *([^\s[]+)/;
/** It is N/A for a GPU whose peak is not known. */
const MFU = /(?: |\[\d+m)mfu: *([^\s%]+)%/;

type State = Steps<'tokens_per_sec_per_device' | 'mfu'>;

export const torchtitan: Parser<State> = {
  name: 'torchtitan',
  looksFor: 'a line with "step:" and "tps:"',
  metrics: {
    tokens_per_sec_per_device: { unit: 'tokens/s', better: 'higher', per: 'gpu' },
    mfu: { unit: '%', better: 'higher', optional: true },
  },
  needles: ['ps: '],
  start: (medianLimit) => startSteps(['tokens_per_sec_per_device', 'mfu'], medianLimit),
  read(state: State, line: string): void {
    const tokens = numberIn(line, TOKENS);
    const step = tokens !== undefined && STEP.exec(line);
    if (!step || !enterStep(state, Number(step[1]), line)) return;
    addValue(state.columns.tokens_per_sec_per_device, tokens);
    addValue(state.columns.mfu, numberIn(line, MFU));
  },
  result: resultOfSteps,
};
