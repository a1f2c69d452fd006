import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS, type Values } from './parser.ts';

/** `Trainer.train` prints a dict. The example scripts then print the same run, rounded, as a block. */
interface State {
  dict?: Values;
  block: Values;
  /** Lines that may still belong to the block, or to a run that follows. */
  linesLeft: number;
  several: boolean;
  resumed?: true;
}

const KEYS = Object.entries({
  samples_per_sec: 'train_samples_per_second',
  steps_per_sec: 'train_steps_per_second',
  runtime: 'train_runtime',
  loss: 'train_loss',
}).map(([name, key]) => ({
  name,
  // Since version 5 the dict's values are strings.
  inDict: new RegExp(`['"]${key}['"]: *['"]?([^\\s,'"}]+)`),
  inBlock: new RegExp(`(?<![\\w/])${key} += +(\\S+)`),
}));

const DURATION = /train_runtime += +(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)/;
/** With `include_num_input_tokens_seen`, each step's dict holds a `train_runtime` too, but no rate of samples. */
const LAST_DICT = /\{.*['"]train_samples_per_second['"]:/;
const SUMMARY = /train_samples_per_second|train_runtime +=|\* train metrics \*/;
const RESUMED =
  /Continuing training from global step [1-9]|Resuming training from checkpoint with .* global step [1-9]/;
const LINES_TO_FOLLOW = 2000;
/** Each node prints the dict, timed by its own clock. */
const NODES_AGREE_WITHIN = 0.02;

export const hfTrainer: Parser<State> = {
  name: 'hf-trainer',
  looksFor: 'the train_samples_per_second that Trainer prints at the end',
  metrics: {
    samples_per_sec: { unit: 'samples/s', better: 'higher' },
    steps_per_sec: { unit: 'steps/s', better: 'higher' },
    runtime: { unit: 's', better: 'lower' },
    loss: { unit: '', better: 'lower', optional: true },
  },
  needles: ['train_runtime', '* train metrics *', 'ing training from '],
  start: () => ({ block: {}, linesLeft: 0, several: false }),
  wantsEveryLine: (state) => state.linesLeft > 0,
  read(state: State, line: string): void {
    const ended = state.dict !== undefined || state.block.runtime !== undefined;
    state.linesLeft = SUMMARY.test(line) ? LINES_TO_FOLLOW : state.linesLeft - 1;
    if (ended && /\* Running training \*|\{'loss': /.test(line)) state.several = true;
    if (RESUMED.test(line)) state.resumed = true;
    if (LAST_DICT.test(line)) readDict(state, line);
    else if (line.includes('train_')) readBlock(state, line);
  },
  result({ dict, block, several, resumed }: State): Outcome | undefined {
    if (!dict && block.runtime === undefined) return undefined;
    if (several || differ(dict?.runtime, block.runtime)) return SEVERAL_RUNS;
    if (resumed) {
      return {
        problem:
          'the run resumed from a checkpoint, and Trainer counts the steps that it skipped as work done. Start from an empty output_dir',
      };
    }
    const values = { ...block, ...dict };
    if (values.steps_per_sec === undefined) {
      return {
        problem:
          'there is no train_steps_per_second. The output is cut off, or is from an early version 4, whose train_samples_per_second counts steps',
      };
    }
    return { values };
  },
};

function readDict(state: State, line: string): void {
  const values = KEYS.map(({ name, inDict }) => [name, numberIn(line, inDict)]);
  const dict: Values = Object.fromEntries(values.filter(([, value]) => value !== undefined));
  if (differ(state.dict?.runtime, dict.runtime) || differ(state.dict?.loss, dict.loss)) state.several = true;
  state.dict ??= dict;
}

function readBlock(state: State, line: string): void {
  for (const { name, inBlock } of KEYS) {
    const value = (name === 'runtime' ? secondsIn(line) : undefined) ?? numberIn(line, inBlock);
    if (value === undefined) continue;
    // Only one process prints the block.
    if (state.block[name] !== undefined) state.several = true;
    state.block[name] = value;
  }
}

function secondsIn(line: string): number | undefined {
  const [found, days = 0, hours, minutes, seconds] = DURATION.exec(line) ?? [];
  if (!found) return undefined;
  const whole = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60;
  return Number((whole + Number(seconds)).toFixed(6));
}

function differ(a: Values[string], b: Values[string]): boolean {
  // The block cuts its time to hundredths of a second.
  return typeof a === 'number' && typeof b === 'number' && Math.abs(a - b) > Math.abs(a) * NODES_AGREE_WITHIN + 0.01;
}
