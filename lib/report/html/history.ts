import { dot, line, type PlotOptions } from '@observablehq/plot';
import { type History, sameScale } from '../../analysis/baseline.ts';
import { changesBetween, describeChanges } from '../../analysis/environment.ts';
import { formatNumber } from '../../analysis/format.ts';
import { metricOf } from '../../analysis/lookup.ts';
import { seriesPoints } from '../../analysis/series.ts';
import type { RunRecord, SeriesPoint } from '../../results/record.ts';
import { formatTime, plain } from '../text.ts';
import { byColors, type Chart, color, VALUE_AXIS } from './chart.ts';
import { measuresOf, sentences } from './measures.ts';

const MAX_RUNS = 30;

export function historyCharts(record: RunRecord, history: History): Chart[] {
  const current = new Map(seriesPoints(record).map((point) => [point.series, point]));
  const charts = measuresOf(record).flatMap(({ title, name, note, cases }) => {
    const trends = cases.flatMap(({ label, summary, metric }) => {
      const now = current.get(summary.series);
      const earlier = (history[summary.series] ?? []).filter((point) => {
        const then = metricOf(point, name);
        return point.runId !== record.id && then && sameScale(then, metric);
      });
      return now && earlier.length
        ? [{ label, failed: now.failed.includes(name), points: [now, ...earlier].slice(0, MAX_RUNS).reverse() }]
        : [];
    });
    return byColors(trends).map((page) => ({
      title,
      note: sentences(note, 'A square marks a changed environment; a red ring, a missed expectation'),
      legend: page.map(({ label }) => label),
      options: () =>
        overTime(
          name,
          page.map(({ points }) => points),
        ),
      failed: page.some(({ failed }) => failed),
    }));
  });
  return charts.sort((a, b) => Number(b.failed) - Number(a.failed));
}

function overTime(name: string, trends: SeriesPoint[][]): PlotOptions {
  return {
    x: { type: 'utc', label: null, ticks: 4, inset: 10 },
    y: { ...VALUE_AXIS, inset: 8 },
    marginBottom: 34,
    marks: trends.flatMap((points, index) => {
      const runs = points.map((point, position) => {
        const value = metricOf(point, name)?.median ?? 0;
        const changes = describeChanges(changesBetween((points[position - 1] ?? point).environment, point.environment));
        const title = plain(`${formatTime(point.startedAt)}: ${formatNumber(value)}${changes && `; ${changes}`}`);
        return { at: new Date(point.startedAt), value, changes, title, failed: point.failed.includes(name) };
      });
      const at = { x: 'at', y: 'value', title: 'title' };
      return [
        line(runs, { x: 'at', y: 'value', stroke: color(index), strokeWidth: 1.5 }),
        dot(
          runs.filter((run) => !run.changes),
          { ...at, r: 2, fill: color(index) },
        ),
        dot(
          runs.filter((run) => run.changes),
          { ...at, r: 4, symbol: 'square', fill: color(index) },
        ),
        dot(
          runs.filter((run) => run.failed),
          { ...at, r: 8, stroke: 'var(--bad)' },
        ),
      ];
    }),
  };
}
