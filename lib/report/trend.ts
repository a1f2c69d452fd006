import { extent } from 'd3-array';
import { sameScale } from '../analysis/baseline.ts';
import { changesBetween, describeChanges } from '../analysis/environment.ts';
import { formatChange } from '../analysis/format.ts';
import { metricNames, metricOf } from '../analysis/lookup.ts';
import type { SeriesPoint } from '../results/record.ts';
import { type Cell, paint, renderTable, type Style } from './table.ts';
import { caseLabel, countOf, formatMedian } from './text.ts';

const BARS = '▁▂▃▄▅▆▇█';

/** One series, given newest first and shown oldest first. */
export function renderTrend(newestFirst: SeriesPoint[], style: Style): string {
  const [latest] = newestFirst;
  if (!latest) return '';
  const points = newestFirst.toReversed();
  const names = metricNames(newestFirst);
  const rows = points.map((point, index): Cell[] => {
    const previous = points[index - 1];
    const notes = [
      point.failed.length > 0 && `missed expect: ${point.failed.join(', ')}${point.accepted ? ' (accepted)' : ''}`,
      point.runStatus !== 'succeeded' && `run ${point.runStatus}`,
      previous && describeChanges(changesBetween(previous.environment, point.environment)),
    ];
    return [
      point.runId,
      ...names.flatMap((name) => valueCells(name, point, previous)),
      notes.filter(Boolean).join('; '),
    ];
  });
  const columns = [
    { title: 'run' },
    ...names.flatMap((name) => [
      { title: name, numeric: true },
      { title: '', numeric: true },
    ]),
    { title: 'notes' },
  ];
  const hardware = latest.instanceType ? `${latest.nodeCount} × ${latest.instanceType}` : latest.target;
  const title = paint(
    { text: `${caseLabel(latest)} (${hardware}, ${countOf(points.length, 'run')})`, tone: 'strong' },
    style,
  );
  const sparks = points.length > 2 ? names.map((name) => paint(`${sparkline(points, name)} ${name}`, style)) : [];
  return [title, ...sparks, renderTable({ columns, rows }, style)].join('\n');
}

function valueCells(name: string, point: SeriesPoint, previous: SeriesPoint | undefined): Cell[] {
  const [now, then] = [metricOf(point, name), previous && metricOf(previous, name)];
  if (!now) return ['', ''];
  const change = then && then.median > 0 && sameScale(now, then) ? formatChange(now.median / then.median) : '';
  return [
    point.failed.includes(name) ? { text: formatMedian(now), tone: 'bad' } : formatMedian(now),
    { text: change, tone: 'quiet' },
  ];
}

function sparkline(points: SeriesPoint[], name: string): string {
  const values = points.map((point) => metricOf(point, name)?.median);
  const [low = 0, high = 0] = extent(values, (value) => value);
  // A span of at least a tenth keeps ordinary noise from looking like a trend.
  const span = Math.max(high - low, Math.abs(high) / 10) || 1;
  return values
    .map((value) => (value === undefined ? ' ' : BARS[Math.round(((value - (low + high) / 2) / span + 0.5) * 7)]))
    .join('');
}
