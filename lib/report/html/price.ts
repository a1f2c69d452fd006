import { dot, type PlotOptions } from '@observablehq/plot';
import { formatNumber } from '../../analysis/format.ts';
import { multiplier } from '../../analysis/rates.ts';
import type { RunRecord } from '../../results/record.ts';
import { formatUsd, plain } from '../text.ts';
import { type Chart, COLORS, color, VALUE_AXIS } from './chart.ts';
import { measuresOf, sentences } from './measures.ts';

interface Offer {
  label: string;
  total: number;
  usd: number;
}

export function priceCharts(record: RunRecord): Chart[] {
  const sizes = new Map(record.trials.map((trial) => [trial.case, trial]));
  return measuresOf(record).flatMap(({ title, name, cases }) => {
    const offers = cases
      .flatMap(({ label, summary, metric }) => {
        const size = sizes.get(summary.case);
        return size && metric.costPerUnit
          ? [{ label, total: metric.median * multiplier(metric, size), usd: metric.costPerUnit.usd }]
          : [];
      })
      .sort((a, b) => a.usd - b.usd);
    const metric = cases.find((entry) => entry.metric.costPerUnit)?.metric;
    if (offers.length < 2 || !metric) return [];
    const named = offers.slice(0, COLORS);
    return {
      title,
      note: sentences(
        `Estimated dollars per ${metric.costPerUnit?.per}. Lower right is better`,
        offers.length > COLORS && `The cheapest ${COLORS} are named`,
      ),
      legend: named.map(({ label, usd }) => `${label}: ${formatUsd(usd)}`),
      options: () => scatter(named, offers.slice(COLORS), `${metric.unit || name} in total`),
    };
  });
}

function scatter(named: Offer[], others: Offer[], label: string): PlotOptions {
  const at = { x: 'total', y: 'usd', title: (offer: Offer) => `${offer.label}: ${formatUsd(offer.usd)}` };
  return {
    marginLeft: 52,
    marginBottom: 36,
    x: { ...VALUE_AXIS, zero: true, label: plain(label), labelAnchor: 'center', labelArrow: 'none' },
    y: { ...VALUE_AXIS, zero: true, tickFormat: (usd: number) => `$${formatNumber(usd)}` },
    marks: [
      dot(others, { ...at, r: 3, stroke: 'currentColor', strokeOpacity: 0.35 }),
      named.map((offer, index) => dot([offer], { ...at, r: 5.5, fill: color(index) })),
    ],
  };
}
