import { group, rollups } from 'd3-array';
import { formatPercent } from '../analysis/format.ts';
import type { CaseSummary, ExpectationResult, RunRecord, TrialRecord } from '../results/record.ts';
import type { Cell, Table, Tone } from './table.ts';
import {
  caseLabel,
  countOf,
  formatCost,
  formatDuration,
  formatInterval,
  formatMedian,
  formatUsd,
  secondsBetween,
} from './text.ts';

const TEARDOWN = { pending: 'teardown pending', clean: 'nothing left behind', 'kept-warm': 'control plane kept warm' };

/** What every output says first. */
export function headline(record: RunRecord): { text: string; tone: Tone } {
  const missed = record.expectations.filter((result) => result.status === 'failed').length;
  const parts = [
    ...(missed === 0 || record.status !== 'succeeded' ? [record.status] : []),
    ...(missed ? [`${countOf(missed, 'expectation')} not met${record.accepted ? ' (accepted)' : ''}`] : []),
    ...(record.teardown.status === 'leaked' ? ['resources left behind'] : []),
  ];
  const bad = record.status === 'failed' || (missed > 0 && !record.accepted) || record.teardown.status === 'leaked';
  return { text: parts.join(', '), tone: bad ? 'bad' : record.status === 'succeeded' ? 'good' : 'warn' };
}

/** Trials, time, money and teardown, in a few words each. */
export function keyFacts(record: RunRecord): string[] {
  const { trials, cost, teardown } = record;
  const succeeded = trials.filter((trial) => trial.status === 'succeeded').length;
  const seconds = secondsBetween(record);
  return [
    ...(trials.length ? [`${succeeded} of ${countOf(trials.length, 'trial')} succeeded`] : []),
    ...(seconds === undefined ? [] : [formatDuration(seconds)]),
    ...(cost?.usd ? [`${formatUsd(cost.usd)} (estimate)`] : []),
    teardown.status === 'leaked'
      ? `${countOf(teardown.leftovers.length, 'resource')} left behind`
      : TEARDOWN[teardown.status],
  ];
}

export function resultsTable(
  record: RunRecord,
  cases = record.cases,
  label: (summary: CaseSummary) => string = caseLabel,
): Table {
  const trials = group(
    record.trials.filter((trial) => !trial.warmup),
    (trial) => trial.case,
  );
  const missed = new Set(
    record.expectations
      .filter((result) => result.status === 'failed')
      .map((result) => `${result.case}/${result.metric}`),
  );
  const rows = cases.flatMap((summary): Cell[][] => {
    const own = trials.get(summary.case) ?? [];
    const statuses = rollups(
      own,
      (alike) => alike.length,
      (trial) => trial.status,
    );
    const unfinished = statuses.filter(([status]) => status !== 'succeeded');
    const metrics = Object.entries(summary.metrics);
    const shown = (metrics.length ? unfinished : statuses).map(([status, count]) => `${count} ${status}`).join(', ');
    const status: Cell = { text: shown, tone: unfinished.length ? 'warn' : 'quiet' };
    if (metrics.length === 0) return [[label(summary), '', '', '', '', '', '', '', status]];
    return metrics.map(([name, metric], index) => [
      index === 0 ? label(summary) : '',
      name,
      { text: formatMedian(metric), tone: missed.has(`${summary.case}/${name}`) ? 'bad' : 'strong' },
      metric.stddev === null || metric.mean === 0 ? '' : `±${formatPercent(metric.stddev / Math.abs(metric.mean))}`,
      formatInterval(metric),
      String(metric.samples.length),
      metric.scalingEfficiency === undefined ? '' : formatPercent(metric.scalingEfficiency),
      formatCost(metric),
      index === 0 ? status : '',
    ]);
  });
  const numeric = ['median', 'spread', '95% interval', 'n', 'scaling'].map((title) => ({ title, numeric: true }));
  return {
    columns: [{ title: 'case' }, { title: 'metric' }, ...numeric, { title: 'cost' }, { title: 'trials' }],
    rows,
  };
}

export interface Judgement extends ExpectationResult {
  /** The case and the metric. */
  subject: string;
  tone: Tone;
}

/** The results of `expect`, the failed ones first. */
export function judgements(record: RunRecord): Judgement[] {
  const labels = new Map(record.cases.map((summary) => [summary.case, caseLabel(summary)]));
  const tones = { failed: 'bad', 'no-data': 'warn', forming: 'quiet', passed: 'good' } as const;
  const order = Object.keys(tones);
  return record.expectations
    .map((result) => ({
      ...result,
      subject: `${labels.get(result.case) ?? result.case}, ${result.metric}`,
      tone: tones[result.status],
    }))
    .sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
}

export interface Failure {
  /** The first of the trials that ended in the same way. */
  trial: TrialRecord;
  trials: TrialRecord[];
  title: string;
  reason: string;
}

export function failures(record: RunRecord): Failure[] {
  const ended = record.trials.filter(({ status }) => !['succeeded', 'pending', 'running'].includes(status));
  const alike = group(ended, ({ experiment, status, reason }) => JSON.stringify([experiment, status, reason]));
  return [...alike.values()].map((trials) => {
    const trial = trials[0] as TrialRecord;
    const who = trials.length > 1 ? `${trial.id} and ${trials.length - 1} more` : trial.id;
    return { trial, trials, title: `${who}: ${trial.status}`, reason: trial.reason ?? '' };
  });
}

export function leftoverLines({ teardown }: RunRecord): string[] {
  return teardown.leftovers.map(({ type, id, detail }) => `${type} ${id}${detail ? ` (${detail})` : ''}`);
}

/** The first `limit` lines, and a count of the rest. */
export function atMost(lines: string[], limit: number): string[] {
  return lines.length > limit ? [...lines.slice(0, limit), `… and ${lines.length - limit} more`] : lines;
}
