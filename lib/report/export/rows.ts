import { stringify } from 'csv-stringify/sync';
import type { Metric } from '../../metrics/spec.ts';
import type { RunRecord } from '../../results/record.ts';
import { plain, secondsBetween } from '../text.ts';

/** One row for each metric of each trial. A trial without metrics still has a row, so that none goes unseen. */
export function trialRows(record: RunRecord): Record<string, unknown>[] {
  return record.trials.flatMap((trial) => {
    const measured = Object.entries(trial.metrics);
    const metrics: [string | null, Partial<Metric>][] = measured.length ? measured : [[null, {}]];
    return metrics.map(([metric, { value = null, unit = null, better = null, per = metric && 'job' }]) => ({
      run: record.id,
      name: record.name,
      target: record.target,
      trial: trial.id,
      experiment: trial.experiment,
      params: trial.params,
      repeat: trial.repeat,
      warmup: trial.warmup,
      status: trial.status,
      metric,
      value,
      unit,
      per,
      better,
      instanceType: trial.instanceType,
      nodes: trial.nodeCount,
      replicas: trial.replicas,
      gpus: trial.gpus,
      startedAt: trial.startedAt,
      seconds: secondsBetween(trial) ?? null,
      usd: trial.cost?.usd ?? null,
      reason: trial.reason,
    }));
  });
}

export function toJsonLines(record: RunRecord): string {
  return trialRows(record)
    .map((row) => `${JSON.stringify(row)}\n`)
    .join('');
}

export function toCsv(record: RunRecord): string {
  const keys = [...new Set(record.trials.flatMap((trial) => Object.keys(trial.params)))];
  const rows = trialRows(record).map((row) =>
    Object.entries(row).flatMap(([name, value]): [string, unknown][] => {
      if (name !== 'params') return [[name, value]];
      const params = new Map(Object.entries(value as object));
      return keys.map((key) => [`params.${key}`, params.get(key)]);
    }),
  );
  const header = rows.slice(0, 1).map((row) => row.map(([name]) => name));
  return stringify([...header, ...rows.map((row) => row.map(([, value]) => value))], {
    cast: { boolean: String, string: asText },
  });
}

/** A spreadsheet runs a cell that starts like a formula. The library's own guard would also spoil negative numbers. */
function asText(text: string): string {
  const line = plain(text);
  return /^\s*[-+=@＝＋－＠]/.test(line) ? `'${line}` : line;
}
