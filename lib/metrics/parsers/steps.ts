import { addToMedian, type Median, medianOf, startMedian } from '../median.ts';
import { type Outcome, SEVERAL_RUNS } from './parser.ts';

/** For tools that print a line for each step. The first step holds compilation and warm-up, so it is left out. */
export interface Steps {
  first?: { step: number; rank: number };
  highest: number;
  /** The step that was logged before the highest. */
  previous: number;
  /** Several ranks print into this log. */
  shared: boolean;
  restarted: boolean;
  /** Null once a value was not finite. */
  medians: Record<string, Median | null>;
}

/** torchrun's `[rank0]:`, mpirun's `[1,0]<stdout>:`, srun's ` 0: `, pdsh's `host: ` and kubectl's `[pod/x/y] `. */
const RANK_PREFIX = /^(?:\s*(?:\[[A-Za-z][^\]]*\]:?|\[\d+(?:,\d+)?\](?:<\w+>)?:?|[\w.-]+: )){0,3}/;

export function startSteps(names: string[], medianLimit: number): Steps {
  const medians = Object.fromEntries(names.map((name) => [name, startMedian(medianLimit)]));
  return { highest: -1, previous: -1, shared: false, restarted: false, medians };
}

/** Notes a step's line, and says whether its values count. */
export function enterStep(state: Steps, step: number, line: string): boolean {
  state.first ??= { step, rank: rankOf(line) };
  if (step > state.highest) {
    state.previous = state.highest;
    state.highest = step;
  } else if (step === state.highest) {
    state.shared = true;
  } else if (!state.restarted && (step < state.previous || !state.shared)) {
    // Ranks keep in step with each other, so one may be a line late. Any more is another run, or another rank's log.
    state.restarted = rankOf(line) === state.first.rank;
  }
  return step !== state.first.step;
}

export function addValue({ medians }: Steps, name: string, value: number | null | undefined): void {
  const median = medians[name];
  if (value === null) medians[name] = null;
  else if (median && value !== undefined) addToMedian(median, value);
}

export function resultOfSteps({ first, highest, restarted, medians }: Steps): Outcome | undefined {
  if (!first) return undefined;
  if (restarted) return SEVERAL_RUNS;
  if (highest === first.step) return { problem: 'only one step was logged, and the first is left out as warm-up' };
  return {
    values: Object.fromEntries(Object.entries(medians).map(([name, median]) => [name, median && medianOf(median)])),
  };
}

/** A number that stands for the line's prefix, since the state holds no text. */
function rankOf(line: string): number {
  const prefix = RANK_PREFIX.exec(line)?.[0] ?? '';
  return [...prefix].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % 65_521, 0);
}
