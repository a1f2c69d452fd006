import { dot, line, type PlotOptions, text } from '@observablehq/plot';
import { groups } from 'd3-array';
import { formatNumber, formatPercent } from '../../analysis/format.ts';
import { metricNames, metricOf } from '../../analysis/lookup.ts';
import { findSweeps, type ScalingPoint, scalingCurve } from '../../analysis/scaling.ts';
import type { RunRecord } from '../../results/record.ts';
import { paramsLabel } from '../text.ts';
import { byColors, type Chart, color, VALUE_AXIS } from './chart.ts';

/** With more, the labels at their ends would overlap, and go in the legend. */
const LABELLED_CURVES = 3;

export function scalingCharts(record: RunRecord): Chart[] {
  const curves = findSweeps(record.cases, record.trials).flatMap((sweep) =>
    metricNames(sweep.steps.map((step) => step.summary)).flatMap((name) => {
      const points = scalingCurve(sweep, name);
      if (!points[0]) return [];
      const { summary } = points[0];
      const { [sweep.key]: _varied, ...params } = summary.params;
      const unit = metricOf(summary, name)?.unit || name;
      return [{ title: `${summary.experiment}: ${name}`, unit, axis: sweep.axis, label: paramsLabel(params), points }];
    }),
  );
  return groups(curves, ({ title, axis }) => `${axis} ${title}`).flatMap(([, alike]) =>
    byColors(alike).map((page) => {
      const { title, unit, axis } = page[0] as (typeof curves)[number];
      return {
        title,
        note: `${unit} in total. Dashes are perfect scaling; percentages are efficiency.`,
        legend: page.map(({ label, points }) =>
          page.length > LABELLED_CURVES ? `${label}: ${formatPercent(points.at(-1)?.efficiency ?? 1)}` : label,
        ),
        options: () =>
          curvesOver(
            axis,
            page.map(({ points }) => points),
          ),
      };
    }),
  );
}

function curvesOver(axis: string, curves: ScalingPoint[][]): PlotOptions {
  const counts = [...new Set(curves.flat().map(({ count }) => count))];
  return {
    marginRight: 46,
    marginBottom: 36,
    x: {
      label: axis,
      labelAnchor: 'center',
      labelArrow: 'none',
      inset: 8,
      ticks: counts.length > 8 ? 5 : counts,
      tickFormat: 'd',
    },
    y: { ...VALUE_AXIS, zero: true },
    marks: curves.flatMap((points, index) => [
      line(points, {
        x: 'count',
        y: (point) => point.total / point.efficiency,
        stroke: color(index),
        strokeDasharray: '3 4',
        strokeWidth: 1,
      }),
      line(points, { x: 'count', y: 'total', stroke: color(index), strokeWidth: 2 }),
      dot(points, {
        x: 'count',
        y: 'total',
        fill: color(index),
        title: (point) => `${formatNumber(point.total)} (${formatPercent(point.efficiency)})`,
      }),
      text(curves.length > LABELLED_CURVES ? [] : points.slice(-1), {
        x: 'count',
        y: 'total',
        text: (point) => formatPercent(point.efficiency),
        dx: 8,
        textAnchor: 'start',
        fill: color(index),
      }),
    ]),
  };
}
