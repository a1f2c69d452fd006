import type { RunRecord } from '../results/record.ts';
import { atMost, failures, headline, judgements, keyFacts, leftoverLines, resultsTable } from './findings.ts';
import { paint, renderTable, type Style } from './table.ts';
import { shorten } from './text.ts';

const MAX_ITEMS = 20;
const LAST_LINES = 5;

/** The verdict comes last, where the eye is when a command ends. */
export function renderRun(record: RunRecord, style: Style): string {
  const failed = failures(record).map(({ title, reason, trial }) =>
    [
      `${paint({ text: title, tone: 'bad' }, style)}${reason && `: ${paint(reason, style)}`}`,
      ...(trial.failure?.lastLines ?? [])
        .slice(-LAST_LINES)
        .map((line) => paint({ text: `  | ${shorten(line, 300)}`, tone: 'quiet' }, style)),
    ].join('\n'),
  );
  const judged = judgements(record).map(
    ({ status, tone, subject, detail }) =>
      `${paint({ text: `expect ${status}`, tone }, style)}: ${paint(`${subject}: ${detail}`, style)}`,
  );
  const left = leftoverLines(record).map((line) => paint({ text: `left behind: ${line}`, tone: 'bad' }, style));
  const verdict = [
    `${paint(`${record.name} ${record.id}`, style)}: ${paint(headline(record), style)}`,
    ...(record.reason?.split('\n') ?? []).map((line) => paint(line, style)),
    keyFacts(record).join(', '),
  ];
  const table = record.cases.length ? [renderTable(resultsTable(record), style)] : [];
  return [table, atMost(failed, MAX_ITEMS), atMost(judged, MAX_ITEMS), left, verdict]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
