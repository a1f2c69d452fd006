import { mean, sum } from 'd3-array';
import type { Direction } from '../metrics/spec.ts';
import type { CaseSummary, MetricSummary, RunRecord, SeriesPoint } from '../results/record.ts';
import { ASSUMED_NOISE, baselineOf, type History, MIN_BASELINE_RUNS, noiseOf, sameScale } from './baseline.ts';
import { type Change, changesBetween } from './environment.ts';
import { metricNames, metricOf } from './lookup.ts';
import { tQuantile } from './statistics.ts';
import { caseKey } from './summary.ts';

export type Verdict = 'better' | 'worse' | 'same' | 'inconclusive';

export interface Ratio {
  /** B's mean over A's. */
  ratio: number | null;
  /** 95%. */
  interval: [number, number] | null;
  verdict: Verdict;
  /** The relative standard deviation between runs, and how many runs it is from. With none it is assumed. */
  noise: { betweenRuns: number; runs: number };
  note?: string;
}

export interface ComparisonRow extends Ratio, Pick<CaseSummary, 'experiment' | 'params'> {
  metric: string;
  unit: string;
  better: Direction | null;
  /** Means. */
  a: number;
  b: number;
  changes: Change[];
}

export interface Comparison {
  a: string;
  b: string;
  rows: ComparisonRow[];
  /** What has a result in one run only: a whole case, or one of its metrics. */
  unmatched: (Pick<CaseSummary, 'experiment' | 'params'> & { metric?: string; onlyIn: string })[];
}

export const SAME_WITHIN = 0.05;

/** B against A. */
export function compareRuns(a: RunRecord, b: RunRecord, history: History): Comparison {
  const measured = (record: RunRecord): Map<string, CaseSummary> =>
    new Map(
      record.cases.filter((summary) => metricNames([summary]).length).map((summary) => [caseKey(summary), summary]),
    );
  const [casesA, casesB] = [measured(a), measured(b)];
  const comparison: Comparison = { a: a.id, b: b.id, rows: [], unmatched: [] };
  for (const [key, { experiment, params }] of new Map([...casesB, ...casesA])) {
    const [before, after] = [casesA.get(key), casesB.get(key)];
    if (!before || !after) {
      comparison.unmatched.push({ experiment, params, onlyIn: before ? a.id : b.id });
      continue;
    }
    const changes = changesBetween(setting(a, before), setting(b, after));
    // The runs that are being compared are no evidence of the noise: a real loss would hide itself.
    const others = (history[after.series] ?? []).filter(({ runId }) => runId !== a.id && runId !== b.id);
    for (const metric of metricNames([before, after])) {
      const [from, to] = [metricOf(before, metric), metricOf(after, metric)];
      if (!from || !to) {
        comparison.unmatched.push({ experiment, params, metric, onlyIn: from ? a.id : b.id });
        continue;
      }
      const { unit, better } = to;
      const ratio = compareMetric(metric, from, to, others);
      comparison.rows.push({ experiment, params, metric, unit, better, a: from.mean, b: to.mean, ...ratio, changes });
    }
  }
  return comparison;
}

function setting({ target }: RunRecord, { environment, instanceType, nodeCount }: CaseSummary): Record<string, string> {
  return { ...environment, target, nodes: String(nodeCount), ...(instanceType && { instanceType }) };
}

/**
 * Welch's interval for the logarithm of the ratio, with one more term: repeats share their nodes and their day,
 * so each run is off as a whole by the noise between runs, however many repeats it has.
 */
export function compareMetric(name: string, a: MetricSummary, b: MetricSummary, history: SeriesPoint[]): Ratio {
  const past = baselineOf(history, name, b).runs.map((run) => run.metric);
  const known = past.length >= MIN_BASELINE_RUNS;
  const total = known
    ? noiseOf(past.map((metric) => metric.mean))
    : { variance: ASSUMED_NOISE ** 2, degrees: Infinity };
  // The means of past runs also carry the noise of their own repeats.
  const between = known ? Math.max(0, total.variance - (mean(past, errorOfMean) ?? 0)) : total.variance;
  const noise = { betweenRuns: Math.sqrt(between), runs: known ? past.length : 0 };
  const undecided = (ratio: number | null, note: string): Ratio => ({
    ratio,
    interval: null,
    verdict: 'inconclusive',
    noise,
    note,
  });

  if (!sameScale(a, b)) return undecided(null, 'its unit or its `per` changed');
  if ([...a.samples, ...b.samples].every((value) => value === 0))
    return { ratio: 1, interval: [1, 1], verdict: 'same', noise };
  const ratio = b.mean / a.mean;
  if (!(ratio > 0 && Number.isFinite(ratio))) return undecided(null, 'a mean is zero, or the sign changed');
  if (!known && (a.stddev === null || b.stddev === null))
    return undecided(ratio, 'one sample shows no spread: set `repeat`');

  const pastSpread = mean(past, (metric) => (errorOfMean(metric) ?? Number.NaN) * metric.samples.length) ?? 0;
  const within = [a, b].map((metric) => ({
    variance: errorOfMean(metric) ?? pastSpread,
    degrees: metric.samples.length - 1 || Infinity,
  }));
  const variance = 2 * between + sum(within, (term) => term.variance);
  const welchDegrees = variance ** 2 / sum(within, (term) => term.variance ** 2 / term.degrees) || Infinity;
  const factor = Math.exp(tQuantile(0.975, Math.min(welchDegrees, total.degrees)) * Math.sqrt(variance));
  if (!Number.isFinite(factor)) return undecided(ratio, 'the samples spread far wider than their mean');
  const interval: [number, number] = [ratio / factor, ratio * factor];
  return { ratio, interval, verdict: verdictOf(interval, b), noise };
}

/** The squared standard error of the mean, relative to the mean. */
function errorOfMean({ stddev, mean, samples }: MetricSummary): number | undefined {
  return stddev === null ? undefined : (stddev / mean) ** 2 / samples.length;
}

function verdictOf([low, high]: [number, number], { better, mean }: MetricSummary): Verdict {
  if (better && (low > 1 || high < 1)) {
    const rose = low > 1 === mean > 0;
    return rose === (better === 'higher') ? 'better' : 'worse';
  }
  return low >= 1 - SAME_WITHIN && high <= 1 + SAME_WITHIN ? 'same' : 'inconclusive';
}
