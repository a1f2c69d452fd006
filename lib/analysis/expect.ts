import { mean } from 'd3-array';
import type { Expectation } from '../plan/plan.ts';
import type { CaseSummary, ExpectationResult, MetricSummary, RunRecord, SeriesPoint } from '../results/record.ts';
import { baselineOf, type History, MIN_BASELINE_RUNS, noiseOf } from './baseline.ts';
import { changesBetween, describeChanges } from './environment.ts';
import { formatPercent, formatValue } from './format.ts';
import { metricOf } from './lookup.ts';
import { tQuantile } from './statistics.ts';

type Finding = Pick<ExpectationResult, 'status' | 'detail'>;

const RULES = ['min', 'max', 'maxRegression'] as const;
/** One-sided. A nightly run with many rules must not cry wolf every week. */
const PREDICTION_LEVEL = 0.99;

/** Holds each case's medians to its rules. */
export function judge(record: RunRecord, rules: Record<string, Expectation[]>, history: History): ExpectationResult[] {
  const rulesOf = new Map(Object.entries(rules));
  return record.cases.flatMap((summary) => {
    const earlier = (history[summary.series] ?? []).filter((point) => point.runId !== record.id);
    return (rulesOf.get(summary.case) ?? []).flatMap((expectation) =>
      RULES.flatMap((rule) => {
        const limit = expectation[rule];
        if (limit === undefined) return [];
        const name = expectation.metric;
        const metric = metricOf(summary, name);
        const finding = !metric
          ? absent(summary)
          : rule === 'maxRegression'
            ? checkRegression(summary, name, metric, limit, earlier)
            : checkLimit(metric, rule, limit);
        return [{ case: summary.case, metric: name, rule, ...finding }];
      }),
    );
  });
}

function absent(summary: CaseSummary): Finding {
  return Object.keys(summary.metrics).length === 0
    ? { status: 'no-data', detail: 'no trial succeeded' }
    : { status: 'failed', detail: 'the trials succeeded, but did not report this metric' };
}

function checkLimit({ median, unit }: MetricSummary, rule: 'min' | 'max', limit: number): Finding {
  const passed = rule === 'min' ? median >= limit : median <= limit;
  const digits = median !== limit && formatValue(median, '') === formatValue(limit, '') ? 12 : undefined;
  const relation = passed ? 'meets' : rule === 'min' ? 'is below' : 'is above';
  return {
    status: passed ? 'passed' : 'failed',
    detail: `${formatValue(median, unit, digits)} ${relation} the ${rule}imum of ${formatValue(limit, unit, 12)}`,
  };
}

function checkRegression(
  summary: CaseSummary,
  name: string,
  metric: MetricSummary,
  allowed: number,
  earlier: SeriesPoint[],
): Finding {
  if (!metric.better)
    return { status: 'no-data', detail: 'the metric has no `better`, so nothing counts as a regression' };
  const { runs } = baselineOf(earlier, name, metric);
  if (!runs[0] || runs.length < MIN_BASELINE_RUNS) {
    return {
      status: 'forming',
      detail: `the baseline is still forming: ${runs.length} of ${MIN_BASELINE_RUNS} earlier good runs`,
    };
  }
  const values = runs.map((run) => run.metric.median);
  const level = mean(values) as number;
  const loss = ((metric.better === 'higher' ? 1 : -1) * (level - metric.median)) / Math.abs(level) || 0;
  const { variance, degrees } = noiseOf(values);
  const bound = tQuantile(PREDICTION_LEVEL, degrees) * Math.sqrt(variance * (1 + 1 / values.length));

  const amount = Number.isFinite(loss) ? `${formatPercent(Math.abs(loss))} ` : '';
  const baseline = `the baseline of ${formatValue(level, metric.unit)} from ${runs.length} runs`;
  const relation = loss === 0 ? 'equal to' : `${amount}${loss > 0 ? 'worse' : 'better'} than`;
  const found = `${formatValue(metric.median, metric.unit)} is ${relation} ${baseline}`;
  if (loss <= allowed) return { status: 'passed', detail: found };
  if (loss <= bound)
    return { status: 'passed', detail: `${found}, which this series' noise explains (up to ${formatPercent(bound)})` };
  const changes = changesBetween(runs[0].point.environment, summary.environment);
  const cause = changes.length
    ? `Likely cause: ${describeChanges(changes)}`
    : 'Nothing in the recorded environment changed';
  return { status: 'failed', detail: `${found} (${formatPercent(allowed)} allowed). ${cause}` };
}
