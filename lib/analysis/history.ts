import pMap from 'p-map';
import type { CaseSummary, RunRecord, SeriesPoint } from '../results/record.ts';
import type { RunIndex } from '../results/results.ts';
import { baselineOf, type History } from './baseline.ts';

const FIRST_PAGE = 30;

/** The points of earlier runs that `judge`, `compareRuns` and the report need. */
export async function loadHistory(
  index: Pick<RunIndex, 'series'>,
  record: Pick<RunRecord, 'name' | 'startedAt' | 'cases'>,
): Promise<History> {
  // A long spell of regressed runs must not push the good ones out of sight, and so become the baseline.
  const load = async (summary: CaseSummary, limit: number): Promise<SeriesPoint[]> => {
    const points = await index.series({ name: record.name, series: summary.series, before: record.startedAt, limit });
    const hidden = Object.entries(summary.metrics).some(
      ([name, metric]) =>
        points.some((point) => point.failed.includes(name)) && !baselineOf(points, name, metric).complete,
    );
    return hidden && points.length === limit ? load(summary, limit * 4) : points;
  };
  const measured = record.cases.filter((summary) => Object.keys(summary.metrics).length > 0);
  const entries = await pMap(measured, async (summary) => [summary.series, await load(summary, FIRST_PAGE)], {
    concurrency: 16,
  });
  return Object.fromEntries(entries);
}
