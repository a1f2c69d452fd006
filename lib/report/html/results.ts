import { groups, least } from 'd3-array';
import type { RunRecord } from '../../results/record.ts';
import { atMost, headline, judgements, keyFacts, leftoverLines, resultsTable } from '../findings.ts';
import { type Content, lines, type Markup, markup } from '../markup.ts';
import { formatCost, formatTime, paramsLabel } from '../text.ts';
import { measuresOf } from './measures.ts';
import { htmlTable } from './table.ts';

const MAX_POINTS = 5;

export function verdictSection(record: RunRecord): Markup {
  const { text, tone } = headline(record);
  const missed = judgements(record).filter(({ status }) => status === 'failed');
  const points = [
    ...atMost(
      leftoverLines(record).map((line) => `Left behind: ${line}`),
      MAX_POINTS,
    ),
    ...atMost(
      missed.map(({ subject, detail }) => `${subject}: ${detail}.`),
      MAX_POINTS,
    ),
    ...cheapest(record).slice(0, 2),
  ];
  const reason = record.reason?.includes('\n')
    ? markup`<pre>${lines([record.reason])}</pre>`
    : markup`<p>${record.reason}</p>`;
  return markup`<header style="--tone:var(--${tone})">
<p class="quiet">eksbench run ${record.id} · ${record.target} · ${record.trigger} · ${formatTime(record.startedAt)} UTC</p>
<h1>${record.name}: <span class="${tone}">${text}</span></h1>
<ul class="facts">${keyFacts(record).map((fact) => markup`<li>${fact}</li>`)}</ul>
${record.reason && reason}${points.length > 0 && markup`<ul>${points.map((point) => markup`<li>${point}</li>`)}</ul>`}
</header>`;
}

function cheapest(record: RunRecord): string[] {
  return measuresOf(record).flatMap(({ title, cases }) => {
    const priced = cases.filter(({ metric }) => metric.costPerUnit);
    const best = least(priced, ({ metric }) => metric.costPerUnit?.usd);
    return best && priced.length > 1 ? [`${title} cost least with ${best.label}, at ${formatCost(best.metric)}.`] : [];
  });
}

export function resultsSection(record: RunRecord): Content {
  if (record.cases.length === 0) return undefined;
  const experiments = groups(record.cases, (summary) => summary.experiment);
  const apart = experiments.length <= 8 && experiments.length < record.cases.length;
  const tables = apart
    ? experiments.map(([experiment, cases]) => {
        const table = resultsTable(record, cases, ({ params }) => paramsLabel(params) || experiment);
        return markup`<div class="card"><h3>${experiment}</h3>${htmlTable(table)}</div>`;
      })
    : markup`<div class="card">${htmlTable(resultsTable(record))}</div>`;
  return markup`${tables}<p class="note">Over the n trials that succeeded, without warm-ups. The spread is their standard deviation. The interval is for their mean, and leaves out the noise between runs.</p>`;
}
