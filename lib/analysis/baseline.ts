import { mean, variance } from 'd3-array';
import type { MetricSummary, SeriesPoint } from '../results/record.ts';
import { metricOf } from './lookup.ts';

/** Each series' points, newest first. */
export type History = Record<string, SeriesPoint[]>;

export const MIN_BASELINE_RUNS = 3;
const MAX_BASELINE_RUNS = 10;
/** How much two runs of one system differ, as a standard deviation, until its history tells. */
export const ASSUMED_NOISE = 0.02;
/** A variance with fewer degrees of freedom is too uncertain to stand alone. */
const MIN_DEGREES = 6;

export interface Baseline {
  /** Newest first. */
  runs: { point: SeriesPoint; metric: MetricSummary }[];
  /** Older points could not add to it. */
  complete: boolean;
}

/** The latest good runs. One that failed its `expect` is left out, unless it was accepted: then all before it are. */
export function baselineOf(points: SeriesPoint[], name: string, like: MetricSummary): Baseline {
  const runs: Baseline['runs'] = [];
  for (const point of points) {
    const metric = metricOf(point, name);
    const finished = point.runStatus === 'succeeded' || point.runStatus === 'failed';
    const failed = point.failed.includes(name);
    if (!metric || !finished || (failed && !point.accepted)) continue;
    if (!sameScale(metric, like)) return { runs, complete: true };
    runs.push({ point, metric });
    if (failed || runs.length === MAX_BASELINE_RUNS) return { runs, complete: true };
  }
  return { runs, complete: false };
}

export function sameScale(a: MetricSummary, b: MetricSummary): boolean {
  return a.per === b.per && (a.unit === b.unit || !a.unit || !b.unit);
}

/**
 * The variance between runs, relative to their mean. Three runs can agree by luck, so a short history is
 * filled up with the assumed noise. It is never made to look quieter than it was.
 */
export function noiseOf(values: number[]): { variance: number; degrees: number } {
  const seen = (variance(values) ?? 0) / (mean(values) ?? 0) ** 2 || 0;
  const own = values.length - 1;
  const degrees = Math.max(own, MIN_DEGREES);
  return { variance: Math.max(seen, (own * seen + (degrees - own) * ASSUMED_NOISE ** 2) / degrees), degrees };
}
