import type { Follower } from '../lines.ts';
import type { Metric } from '../spec.ts';

export interface MetricKind extends Pick<Metric, 'unit' | 'better' | 'per'> {
  /** The tool prints it only in some versions or settings. */
  optional?: boolean;
}

/** A value is undefined if it was not printed, and null if it was not a finite number. */
export type Values = Record<string, number | null | undefined>;

export type Outcome = { values: Values; points?: Record<string, Metric['points']> } | { problem: string };

export interface ParserOption {
  /** Completes "… must be". */
  allowed: string;
  accepts(value: unknown): boolean;
}

export interface Parser<State> extends Follower<State> {
  name: string;
  /** Completes "no log holds …". */
  looksFor: string;
  metrics: Record<string, MetricKind>;
  options?: Record<string, ParserOption>;
  start(medianLimit: number): State;
  /** Undefined if this log holds nothing of the tool's, as that of a rank which does not print. */
  result(state: State, options: Record<string, unknown>): Outcome | undefined;
}

export const SEVERAL_RUNS = {
  problem: 'the log holds several runs, which cannot be told apart. Run one in each trial, and vary them with a matrix',
};

export function unfinished(what: string): Outcome {
  return { problem: `the output is incomplete: ${what}` };
}
