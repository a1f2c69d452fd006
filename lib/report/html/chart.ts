import { type PlotOptions, plot } from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { formatNumber } from '../../analysis/format.ts';
import { type Content, Markup, markup } from '../markup.ts';
import { countOf } from '../text.ts';

export interface Chart {
  title: string;
  note: string;
  /** Names for the colours, in order. */
  legend?: string[];
  /** Called only for the charts that are shown. */
  options(): PlotOptions;
}

export const COLORS = 6;
/** A phone's width, so that text keeps its size there. Wider screens put charts side by side. */
const CHART_WIDTH = 360;
/** With more, nobody reads them, and a run with a thousand cases would wait for its report. */
const MAX_CHARTS = 9;

export const color = (index: number): string => `var(--c${index % COLORS})`;

const PREFIXES: [number, string][] = [
  [1e12, 'T'],
  [1e9, 'G'],
  [1e6, 'M'],
  [1e3, 'k'],
];

function formatTick(value: number): string {
  const [size, prefix] = (Math.abs(value) >= 1e4 && PREFIXES.find(([size]) => Math.abs(value) >= size)) || [1, ''];
  return formatNumber(value / size, 5) + prefix;
}

/** The axis of a measured value. */
export const VALUE_AXIS = { label: null, grid: true, nice: 4, ticks: 4, tickSize: 0, tickFormat: formatTick };

export function draw(options: PlotOptions): Markup {
  const { document } = parseHTML('<html></html>');
  const chart = plot({ document, width: CHART_WIDTH, height: 220, marginLeft: 46, marginTop: 16, ...options });
  // The page's own style sheet covers every chart.
  chart.querySelector('style')?.remove();
  chart.setAttribute('role', 'img');
  return new Markup(chart.outerHTML.replace(/ d="[^"<>]*"/g, (path) => path.replace(/(\.\d\d)\d+/g, '$1')));
}

export function legend(names: string[]): Markup {
  const entries = names.map((name, index) => markup`<li><i style="background:${color(index)}"></i>${name}</li>`);
  return markup`<ul class="legend">${entries}</ul>`;
}

export function figures(charts: Chart[]): Content {
  if (charts.length === 0) return undefined;
  const shown = charts
    .slice(0, MAX_CHARTS)
    .map(
      ({ title, note, legend: names = [], options }) =>
        markup`<figure><figcaption><h3>${title}</h3><span>${note}</span></figcaption>${draw({ ariaLabel: 'chart', ...options() })}${names.some(Boolean) && legend(names)}</figure>`,
    );
  const hidden = charts.length - shown.length;
  return markup`<div class="figures">${shown}</div>${hidden > 0 && markup`<p class="note">${countOf(hidden, 'more chart')} left out. <code>eksbench export</code> has every number.</p>`}`;
}

/** Groups of as many as there are colours. */
export function byColors<Item>(items: Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / COLORS) }, (_, page) =>
    items.slice(page * COLORS, (page + 1) * COLORS),
  );
}
