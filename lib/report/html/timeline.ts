import { axisY, barX } from '@observablehq/plot';
import { max, sum } from 'd3-array';
import { formatPercent } from '../../analysis/format.ts';
import type { Cost, RunRecord } from '../../results/record.ts';
import { type Content, markup } from '../markup.ts';
import { formatDuration, formatUsd, plain, secondsBetween, shorten } from '../text.ts';
import { color, draw, legend } from './chart.ts';
import { htmlTable } from './table.ts';

const KINDS = ['pipeline step', 'billed', 'trial'];

interface Span {
  lane: string;
  fill: string;
  title: string;
  startedAt: string | null;
  endedAt: string | null;
}

export function timelineSection(record: RunRecord): Content {
  const { phases, trials, cost } = record;
  const ofPool = (name: string, pool?: string): string => plain(pool ? `${name} (${pool})` : name);
  const spans: Span[] = [
    ...phases.map((phase) => ({ ...phase, lane: ofPool(phase.name, phase.pool), fill: color(0), title: phase.name })),
    ...trials.map(({ id, pool, status, startedAt, endedAt }) => {
      const fill = status === 'succeeded' ? color(2) : 'var(--bad)';
      return { startedAt, endedAt, lane: ofPool('trials', pool), fill, title: `${id}, ${status}` };
    }),
    ...(cost?.items ?? []).map((item) => ({
      ...item,
      lane: `$ ${ofPool(item.what, item.pool)}`,
      fill: color(1),
      title: formatUsd(item.usd),
    })),
  ];
  const since = (time: string | null): number | undefined =>
    secondsBetween({ startedAt: record.startedAt, endedAt: time });
  const end = since(record.endedAt) ?? max(spans, (span) => since(span.endedAt ?? span.startedAt)) ?? 0;
  const bars = spans
    .filter((span) => span.startedAt)
    // A control plane that is kept warm bills past the end of the run.
    .map((span) => ({ ...span, from: since(span.startedAt) ?? 0, to: Math.min(end, since(span.endedAt) ?? end) }))
    .filter(({ from, to }) => from <= to)
    .sort((a, b) => Number(a.fill === color(1)) - Number(b.fill === color(1)) || a.from - b.from);
  if (bars.length === 0) return undefined;

  const kinds = Boolean(cost?.items.length) && legend(KINDS);
  const charts = markup`<div class="wide">${gantt(bars, end, true)}</div><div class="narrow">${gantt(bars, end, false)}</div>`;
  const inTrials = sum(trials, (trial) => trial.cost?.usd);
  return markup`<figure>${charts}${kinds}</figure>${cost && cost.items.length > 0 && bill(cost, inTrials)}`;
}

/** On a narrow screen each lane's name goes above it. */
function gantt(bars: (Span & { from: number; to: number })[], end: number, wide: boolean): Content {
  const lanes = [...new Set(bars.map((bar) => bar.lane))];
  const [size, unit] = end > 4 * 3600 ? [3600, 'h'] : end > 240 ? [60, 'min'] : [1, 's'];
  const names = { label: null, tickSize: 0, tickFormat: (lane: string) => shorten(lane, 40) };
  return draw({
    ...(wide ? { width: 1160, marginLeft: 250 } : { marginLeft: 16 }),
    height: lanes.length * (wide ? 22 : 30) + 34,
    marginTop: 8,
    marginRight: 26,
    x: {
      ...{ label: null, grid: true, tickSize: 0, zero: true, ticks: wide ? 10 : 4 },
      transform: (seconds: number) => seconds / size,
      tickFormat: (value: number) => `${value} ${unit}`,
    },
    y: { domain: lanes, padding: wide ? 0.3 : 0.65 },
    color: { type: 'identity' },
    marks: [
      axisY(wide ? names : { ...names, tickPadding: 0, textAnchor: 'start', dy: -13 }),
      barX(bars, {
        ...{ y: 'lane', x1: 'from', x2: 'to', fill: 'fill', stroke: 'fill', strokeWidth: 0.6, fillOpacity: 0.7 },
        title: wide ? ({ title, from, to }) => plain(`${title}: ${formatDuration(to - from)}`) : undefined,
      }),
    ],
  });
}

function bill({ usd, items }: Cost, inTrials: number): Content {
  const table = htmlTable({
    columns: [
      { title: 'what' },
      ...['count', 'time', 'each per hour', 'cost'].map((title) => ({ title, numeric: true })),
      { title: 'price' },
    ],
    rows: items
      .toSorted((a, b) => b.usd - a.usd)
      .map((item) => [
        item.pool ? `${item.what} (${item.pool})` : item.what,
        String(item.count),
        item.endedAt ? formatDuration(secondsBetween(item) ?? 0) : 'still running',
        formatUsd(item.price.usdPerHour),
        { text: formatUsd(item.usd), tone: 'strong' },
        { text: `${item.price.source}, ${item.price.date}`, tone: 'quiet' },
      ]),
  });
  const share = usd > 0 && `, ${formatPercent(Math.min(1, inTrials / usd))} of it in trials`;
  return markup`<div class="card"><h3>An estimated ${formatUsd(usd)}${share}</h3>${table}</div>`;
}
