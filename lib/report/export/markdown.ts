import type { RunRecord } from '../../results/record.ts';
import { atMost, failures, headline, judgements, keyFacts, leftoverLines, resultsTable } from '../findings.ts';
import { type Table, textOf, withoutEmptyColumns } from '../table.ts';
import { plain } from '../text.ts';

const MAX_ITEMS = 50;

/** GitHub's flavour, which also makes links, mentions, emoji and formulas of bare text. */
function escaped(text: string): string {
  return plain(text)
    .replace(/[\\`*[\]|~$#!@]|(?<![A-Za-z\d])_|_(?![A-Za-z\d])|:(?=\S)|(?<=www)\./g, '\\$&')
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/^\s*(\d*)([-+=.)])(?=\s|[-=]|$)/, '$1\\$2');
}

export function toMarkdown(record: RunRecord): string {
  const list = (title: string, items: string[]): string[] =>
    items.length
      ? [
          `### ${title}`,
          atMost(items, MAX_ITEMS)
            .map((item) => `- ${escaped(item)}`)
            .join('\n'),
        ]
      : [];
  const blocks = [
    `## ${escaped(`${record.name}: ${headline(record).text}`)}`,
    escaped(`Run ${record.id} on ${record.target}: ${keyFacts(record).join(', ')}.`),
    ...(record.reason ? [escaped(`Reason: ${record.reason}`)] : []),
    ...(record.cases.length ? [tableOf(resultsTable(record))] : []),
    ...list(
      'Expectations',
      judgements(record).map(({ status, subject, detail }) => `${status}: ${subject}: ${detail}`),
    ),
    ...list(
      'Failures',
      failures(record).map(({ title, reason }) => `${title}${reason && `: ${reason}`}`),
    ),
    ...list('Left behind', leftoverLines(record)),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function tableOf(table: Table): string {
  const { columns, rows } = withoutEmptyColumns(table);
  return [
    columns.map(({ title }) => title),
    columns.map(({ numeric }) => (numeric ? '--:' : '---')),
    ...rows.map((row) => row.map((cell) => escaped(textOf(cell)))),
  ]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}
