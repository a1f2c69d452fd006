import { addToMedian, type Median, medianOf, startMedian } from '../median.ts';
import { type Outcome, SEVERAL_RUNS } from './parser.ts';

interface Column extends Median {
  notFinite?: true;
}

/** For tools that print a line for each step. The first step holds compilation and warm-up, so it is left out. */
export interface Steps<Name extends string = string> {
  first?: { step: number; rank: number };
  highest: number;
  /** The step that was logged before the highest. */
  previous: number;
  /** Several ranks print into this log. */
  shared: boolean;
  restarted: boolean;
  columns: Record<Name, Column>;
}

/**
 * torchrun's `[rank0]:`, mpirun's `[1,0]<stdout>:`, srun's ` 0: `, pdsh's `host: ` and kubectl's `[pod/x/y] `.
 * A bracket that holds a time, as `[INFO 10:15:02]` does, names no rank.
 */
const RANK_PREFIX =
  /^(?:\s*(?:\[(?![^\]]*\d:\d\d:\d\d)[A-Za-z][^\]]*\]:?|\[\d+(?:,\d+)?\](?:<\w+>)?:?|[\w.-]+: )){0,3}/;

export function startSteps<Name extends string>(names: Name[], medianLimit: number): Steps<Name> {
  const columns = Object.fromEntries(names.map((name) => [name, startMedian(medianLimit)])) as Record<Name, Column>;
  return { highest: -1, previous: -1, shared: false, restarted: false, columns };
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

export function addValue(column: Column, value: number | null | undefined): void {
  if (value === null) column.notFinite = true;
  else if (value !== undefined) addToMedian(column, value);
}

export function resultOfSteps({ first, highest, restarted, columns }: Steps): Outcome | undefined {
  if (!first) return undefined;
  if (restarted) return SEVERAL_RUNS;
  if (highest === first.step) return { problem: 'only one step was logged, and the first is left out as warm-up' };
  return {
    values: Object.fromEntries(
      Object.entries(columns).map(([name, column]) => [name, column.notFinite ? null : medianOf(column)]),
    ),
  };
}

/** A number that stands for the line's prefix, since the state holds no text. */
function rankOf(line: string): number {
  const prefix = RANK_PREFIX.exec(line)?.[0] ?? '';
  return [...prefix].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % 65_521, 0);
}
