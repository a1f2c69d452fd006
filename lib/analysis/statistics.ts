import { deviation, mean, median } from 'd3-array';
import jStat from 'jstat';
import type { MetricSummary } from '../results/record.ts';

/** Beyond this, Student's t is the normal distribution to five digits. */
const MAX_DEGREES = 1e6;

export function tQuantile(probability: number, degrees: number): number {
  return jStat.studentt.inv(probability, Math.min(degrees, MAX_DEGREES));
}

/** One sample has no spread and no interval. */
export function describeSamples(samples: number[]): Omit<MetricSummary, 'unit' | 'better' | 'per'> {
  const average = mean(samples) ?? Number.NaN;
  const stddev = deviation(samples) ?? null;
  const margin = stddev === null ? null : (tQuantile(0.975, samples.length - 1) * stddev) / Math.sqrt(samples.length);
  return {
    samples,
    median: median(samples) ?? Number.NaN,
    mean: average,
    stddev,
    interval: margin === null ? null : [average - margin, average + margin],
  };
}
