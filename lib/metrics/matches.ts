import { captureValues } from './capture.ts';
import { eachLine } from './lines.ts';
import { addToMedian, type Median, medianOf, startMedian } from './median.ts';
import type { Reading } from './number.ts';
import { compilePattern, type Pattern } from './pattern.ts';
import type { MetricSpec } from './spec.ts';
import { TimeLimit } from './time-limit.ts';

export type PatternSpec = Extract<MetricSpec, { type: 'pattern' }>;

/** A pattern's matches in one log, reduced as they come. */
export interface Matches {
  /** Those that `skipFirst` leaves out included. */
  count: number;
  /** The reduction so far; for a mean, the sum. */
  value?: Reading;
  median: Median;
  tooSlow?: true;
}

/** A trial's replicas share the time limit, so a pattern that hangs is waited for once. */
const compiled = new WeakMap<PatternSpec, { pattern: Pattern; limit: TimeLimit }>();

export function prepare(spec: PatternSpec): { pattern: Pattern; limit: TimeLimit } {
  const ready = compiled.get(spec) ?? { pattern: compilePattern(spec.pattern), limit: new TimeLimit() };
  compiled.set(spec, ready);
  return ready;
}

export function startMatches(medianLimit: number): Matches {
  return { count: 0, median: startMedian(medianLimit) };
}

export function readMatches(spec: PatternSpec, matches: Matches, text: string, ascii: boolean): void {
  if (matches.tooSlow) return;
  const { pattern, limit } = prepare(spec);
  const lines: string[] = [];
  let longest = 0;
  eachLine(pattern.regex.ignoreCase ? text.toLowerCase() : text, pattern.needles, (start, end) => {
    lines.push(text.slice(start, end));
    longest = Math.max(longest, end - start);
  });
  if (lines.length === 0) return;
  const decoded = ascii ? lines : lines.map(decode);

  const capture = (): Reading[] => {
    const readings: Reading[] = [];
    for (const line of decoded) captureValues(pattern, line, spec.unit, readings);
    return readings;
  };
  const readings = limit.run(capture, text.length, longest > pattern.safeLength);
  if (!readings) matches.tooSlow = true;
  for (const reading of readings ?? []) if (++matches.count > spec.skipFirst) reduce(spec, matches, reading);
}

function decode(line: string): string {
  return /[\x80-\xff]/.test(line) ? new TextDecoder().decode(Buffer.from(line, 'latin1')) : line;
}

function reduce({ reduce }: PatternSpec, matches: Matches, reading: Reading): void {
  const { value } = matches;
  if (reduce === 'first' && value !== undefined) return;
  if (reduce !== 'last' && typeof value === 'object') return;
  if (typeof reading === 'object') matches.value = { problem: `match ${matches.count} ${reading.problem}` };
  else if (reduce === 'median') addToMedian(matches.median, reading);
  else if (typeof value !== 'number' || reduce === 'last') matches.value = reading;
  else if (reduce === 'min' || reduce === 'max') matches.value = Math[reduce](value, reading);
  else matches.value = Number.isFinite(value + reading) ? value + reading : { problem: 'its sum is not finite' };
}

/** Undefined if nothing matched. */
export function valueOfMatches(spec: PatternSpec, { count, value, median, tooSlow }: Matches): Reading | undefined {
  if (tooSlow) {
    return {
      problem: 'its pattern backtracks for too long. Avoid a repeat inside a repeat, such as (a+)+, and runs of .*',
    };
  }
  if (count === 0) return undefined;
  if (count <= spec.skipFirst)
    return { problem: `skipFirst is ${spec.skipFirst}, which leaves none of its ${count} matches` };
  if (typeof value === 'number' && spec.reduce === 'mean') return value / (count - spec.skipFirst);
  return value ?? medianOf(median);
}
