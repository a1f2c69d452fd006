import { barX, dot, type PlotOptions, ruleX, text } from '@observablehq/plot';
import { formatNumber } from '../../analysis/format.ts';
import type { RunRecord } from '../../results/record.ts';
import { shorten } from '../text.ts';
import { type Chart, color, VALUE_AXIS } from './chart.ts';
import { type Measure, measuresOf, sentences } from './measures.ts';

const MAX_CASES = 16;
const ROW_HEIGHT = 38;

export function sampleCharts(record: RunRecord): Chart[] {
  return measuresOf(record).map(({ title, note, cases }) => {
    const sign = cases[0]?.metric.better === 'lower' ? 1 : -1;
    const crowded = cases.length > MAX_CASES;
    const shown = crowded
      ? cases.toSorted((a, b) => sign * (a.metric.median - b.metric.median)).slice(0, MAX_CASES)
      : cases;
    return {
      title,
      note: sentences(
        note,
        'Bars are medians, dots are trials',
        crowded && `The top ${MAX_CASES} of ${cases.length} cases`,
      ),
      options: () => bars(shown),
    };
  });
}

function bars(cases: Measure['cases']): PlotOptions {
  const rows = cases.map(({ label, metric }, row) => ({ row, label: shorten(label, 46), median: metric.median }));
  const samples = cases.flatMap(({ metric }, row) => metric.samples.map((value) => ({ row, value })));
  return {
    height: rows.length * ROW_HEIGHT + 26,
    marginTop: 4,
    marginBottom: 22,
    marginLeft: 6,
    marginRight: 18,
    x: { ...VALUE_AXIS, zero: true, grid: false },
    y: { axis: null, type: 'band', padding: 0 },
    marks: [
      barX(rows, { y: 'row', x: 'median', insetTop: 19, insetBottom: 5, fill: color(0), fillOpacity: 0.3 }),
      ruleX(rows, {
        y1: 'row',
        y2: 'row',
        x: 'median',
        insetTop: 19,
        insetBottom: 5,
        stroke: color(0),
        strokeWidth: 2,
      }),
      dot(samples, {
        y: 'row',
        x: 'value',
        dy: 7,
        r: 2.6,
        fill: 'currentColor',
        fillOpacity: 0.6,
        title: ({ value }) => formatNumber(value, 8),
      }),
      text(rows, { y: 'row', text: 'label', frameAnchor: 'left', dy: -9 }),
      text(rows, {
        y: 'row',
        text: ({ median }) => formatNumber(median),
        frameAnchor: 'right',
        dy: -9,
        fontWeight: 600,
      }),
    ],
  };
}
