import { group } from 'd3-array';
import type { RunRecord, SeriesPoint } from '../results/record.ts';

/** What history keeps of a run: its cases that have a result. */
export function seriesPoints(record: RunRecord): SeriesPoint[] {
  const failures = group(
    record.expectations.filter((result) => result.status === 'failed'),
    (result) => result.case,
  );
  return record.cases
    .filter((summary) => Object.keys(summary.metrics).length > 0)
    .map((summary) => ({
      ...summary,
      runId: record.id,
      name: record.name,
      target: record.target,
      runStatus: record.status,
      startedAt: record.startedAt,
      failed: [...new Set(failures.get(summary.case)?.map((result) => result.metric))],
      accepted: record.accepted ?? false,
    }));
}
