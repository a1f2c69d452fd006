import { dot, line, type PlotOptions } from '@observablehq/plot';
import { extent, group, median, range, rollups } from 'd3-array';
import { formatNumber } from '../../analysis/format.ts';
import { metricOf } from '../../analysis/lookup.ts';
import { counts } from '../../analysis/summary.ts';
import type { RunRecord } from '../../results/record.ts';
import { byColors, type Chart, color, VALUE_AXIS } from './chart.ts';
import { measuresOf } from './measures.ts';

type Point = Record<string, number>;

export function bandwidthCharts(record: RunRecord): Chart[] {
  const trials = group(record.trials.filter(counts), (trial) => trial.case);
  return measuresOf(record).flatMap(({ name, cases }) => {
    const curves = cases
      .map(({ label, summary }) => ({
        label,
        points: (trials.get(summary.case) ?? []).flatMap((trial) => metricOf(trial, name)?.points ?? []),
      }))
      .filter(({ points }) => points[0]?.busbw !== undefined);
    return byColors(curves).map((page) => ({
      title: `${cases[0]?.summary.experiment}: bus bandwidth`,
      note: 'GB/s by message size. The median over trials.',
      legend: page.map(({ label }) => label),
      options: () => bySize(page.map(({ points }) => points)),
    }));
  });
}

function bySize(trials: Point[][]): PlotOptions {
  const middle = (points: Point[]): Point => ({
    busbw: median(points, (point) => point.busbw) ?? 0,
    time: median(points, (point) => point.time) ?? 0,
  });
  const curves = trials.map((points) =>
    rollups(points, middle, (point) => point.size ?? 1)
      .map(([size, point]) => ({ ...point, size }))
      .sort((a, b) => a.size - b.size),
  );
  const [low = 0, high = 0] = extent(curves.flat(), ({ size }) => Math.log2(size));
  const stride = high - low > 12 ? 5 : Math.ceil((high - low + 1) / 5);
  const ticks = range(Math.ceil(low / stride) * stride, high + 0.01, stride).map((power) => 2 ** power);
  return {
    x: { type: 'symlog', label: null, inset: 6, ticks, tickFormat: formatBytes },
    y: { ...VALUE_AXIS, zero: true },
    marks: curves.flatMap((points, index) => [
      line(points, { x: 'size', y: 'busbw', stroke: color(index), strokeWidth: 2 }),
      dot(points, {
        x: 'size',
        y: 'busbw',
        r: 2,
        fill: color(index),
        title: ({ size, busbw, time }) => `${formatBytes(size)}: ${formatNumber(busbw)} GB/s, ${formatNumber(time)} µs`,
      }),
    ]),
  };
}

function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes) / 10));
  return `${formatNumber(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}
