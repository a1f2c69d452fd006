import { group, mean } from 'd3-array';
import type { CaseSummary, MetricSummary, RunRecord, TrialRecord } from '../results/record.ts';
import { sha256Of } from '../runtime/hash.ts';
import { mergeEnvironments } from './environment.ts';
import { metricNames, metricOf } from './lookup.ts';
import { costPerUnit } from './rates.ts';
import { findSweeps, scalingCurve } from './scaling.ts';
import { describeSamples } from './statistics.ts';

type Run = Pick<RunRecord, 'name' | 'target' | 'trials'> & Partial<Pick<RunRecord, 'environment' | 'params'>>;

export function counts(trial: TrialRecord): boolean {
  return trial.status === 'succeeded' && !trial.warmup;
}

/** Identifies a case within any run, whatever the order of its matrix, and whether 2 was written as "2". */
export function caseKey({ experiment, params }: Pick<CaseSummary, 'experiment' | 'params'>): string {
  const values = Object.entries(params).map(([key, value]) => JSON.stringify([key, String(value)]));
  return JSON.stringify([experiment, values.sort()]);
}

/** One summary for each case, also for a case with no result. */
export function summarizeCases(run: Run): CaseSummary[] {
  const summaries = [...group(run.trials, (trial) => trial.case).values()].map((trials) => summarize(run, trials));
  const cases = [...group(summaries, (summary) => summary.experiment).values()].flatMap(inReadingOrder);
  for (const sweep of findSweeps(cases, run.trials)) {
    for (const name of metricNames(sweep.steps.map((step) => step.summary))) {
      for (const { summary, efficiency } of scalingCurve(sweep, name)) {
        (metricOf(summary, name) as MetricSummary).scalingEfficiency = efficiency;
      }
    }
  }
  return cases;
}

/** Trials run largest first. People read numbers in rising order, and names as they came. */
function inReadingOrder(cases: CaseSummary[]): CaseSummary[] {
  const ranks = Object.keys(cases[0]?.params ?? {}).map((key) => {
    const values = [...new Set(cases.map(({ params }) => params[key]))];
    const numeric = values.every((value) => typeof value === 'number');
    return ({ params }: CaseSummary): number => (numeric ? Number(params[key]) : values.indexOf(params[key]));
  });
  return cases.toSorted((a, b) => ranks.map((rank) => rank(a) - rank(b)).find(Boolean) ?? 0);
}

function summarize(run: Run, trials: TrialRecord[]): CaseSummary {
  const first = trials[0] as TrialRecord;
  const { experiment, params, instanceType, nodeCount } = first;
  const counted = trials.filter(counts);
  const identity = JSON.stringify([run.name, caseKey(first), run.target, instanceType, nodeCount]);
  return {
    case: first.case,
    series: sha256Of(identity).slice(0, 20),
    experiment,
    params,
    instanceType,
    nodeCount,
    environment: {
      ...run.environment,
      ...Object.fromEntries(Object.entries(run.params ?? {}).map(([key, value]) => [`params.${key}`, String(value)])),
      ...mergeEnvironments((counted.length ? counted : trials).map((trial) => trial.environment ?? {})),
    },
    metrics: Object.fromEntries(metricNames(counted).map((name) => [name, summarizeMetric(name, counted)])),
  };
}

function summarizeMetric(name: string, trials: TrialRecord[]): MetricSummary {
  const metrics = trials.flatMap((trial) => metricOf(trial, name) ?? []);
  const { unit = '', better = null, per = 'job' } = metrics[0] ?? {};
  const summary: MetricSummary = { unit, better, per, ...describeSamples(metrics.map((metric) => metric.value)) };
  const cost = costPerUnit(
    name,
    summary,
    trials[0] as TrialRecord,
    mean(trials, (trial) => trial.cost?.usdPerHour) ?? 0,
  );
  return cost ? { ...summary, costPerUnit: cost } : summary;
}
