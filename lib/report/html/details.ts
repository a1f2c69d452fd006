import { mergeEnvironments } from '../../analysis/environment.ts';
import type { RunRecord } from '../../results/record.ts';
import { type Failure, failures, judgements, leftoverLines } from '../findings.ts';
import { type Content, lines, type Markup, markup } from '../markup.ts';
import type { Cell } from '../table.ts';
import { countOf, shorten } from '../text.ts';
import { htmlTable } from './table.ts';

const OPEN_FAILURES = 10;
const TEARDOWN = {
  pending: ['warn', 'Teardown had not finished when this report was written.'],
  clean: ['good', 'Clean: a fresh listing found nothing of this run.'],
  'kept-warm': ['good', 'The control plane and its system node are kept warm for the next run. All else is gone.'],
  leaked: ['bad', 'These were left behind, and may still cost money. "eksbench sweep" tries again.'],
};

export function expectationsSection(record: RunRecord): Content {
  const rows = judgements(record).map(({ subject, rule, status, tone, detail }) => [
    subject,
    rule,
    { text: status, tone },
    detail,
  ]);
  const columns = ['case and metric', 'rule', 'result', 'detail'].map((title) => ({ title }));
  return rows.length > 0 && markup`<div class="card">${htmlTable({ columns, rows })}</div>`;
}

export function failuresSection(record: RunRecord): Content {
  const cards = failures(record).map(failureCard);
  const rest = cards.slice(OPEN_FAILURES);
  return (
    cards.length > 0 && [
      cards.slice(0, OPEN_FAILURES),
      rest.length > 0 && markup`<details><summary>${countOf(rest.length, 'more failure')}</summary>${rest}</details>`,
    ]
  );
}

function failureCard({ title, reason, trial, trials }: Failure): Markup {
  const lastLines = ({ failure }: Failure['trial']): Content =>
    failure &&
    failure.lastLines.length > 0 &&
    markup`<pre>${lines(failure.lastLines.map((line) => shorten(line, 500)))}</pre>`;
  const others = trials.slice(1).map((other) => markup`<p class="note">${other.id}</p>${lastLines(other)}`);
  return markup`<div class="card"><h3 class="bad">${title}</h3><p>${reason}</p>${
    Boolean(trial.failure?.lastLines.length) && markup`<p class="note">The last lines of ${trial.failure?.replica}:</p>`
  }${lastLines(trial)}${others.length > 0 && markup`<details><summary>The other trials</summary>${others}</details>`}</div>\n`;
}

export function teardownSection(record: RunRecord): Content {
  const [tone, sentence] = TEARDOWN[record.teardown.status];
  const left = leftoverLines(record).map((line) => markup`<li>${line}</li>`);
  return markup`<div class="card"><span class="${tone}">${sentence}</span>${left.length > 0 && markup`<ul>${left}</ul>`}</div>`;
}

export function environmentSection({ environment, cases, checks, notes }: RunRecord): Content {
  const facts = mergeEnvironments([environment, ...cases.map((summary) => summary.environment)]);
  const rows: Cell[][] = [
    ...Object.entries(facts).map(([name, value]) => [name, shorten(value, 600)]),
    ...checks
      .filter(({ status }) => status !== 'passed')
      .map(({ name, status, detail }): Cell[] => [`check: ${name}`, { text: `${status}: ${detail}`, tone: 'warn' }]),
    ...notes.map((note) => ['note', note]),
  ];
  return (
    rows.length > 0 &&
    markup`<div class="card">${htmlTable({ columns: [{ title: 'what' }, { title: 'value' }], rows })}</div>`
  );
}
