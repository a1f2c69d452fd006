import { type Markup, markup } from '../markup.ts';
import { type Cell, type Table, textOf, withoutEmptyColumns } from '../table.ts';
import { countOf } from '../text.ts';

const OPEN_ROWS = 40;

/** On a phone there is no room for a header, so numbers carry their column's title. */
export function htmlTable(table: Table): Markup {
  const { columns, rows } = withoutEmptyColumns(table);
  const cell = (content: Cell, index: number): Markup => {
    const { title, numeric } = columns[index] ?? {};
    const classes = [numeric && 'number', typeof content === 'object' && content.tone].filter(Boolean).join(' ');
    return markup`<td${classes && markup` class="${classes}"`}${numeric && markup` data-label="${title}"`}>${textOf(content)}</td>`;
  };
  const head = columns.map(({ title, numeric }) => markup`<th${numeric && markup` class="number"`}>${title}</th>`);
  const part = (some: Cell[][]): Markup =>
    markup`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${some.map((row) => markup`<tr>${row.map(cell)}</tr>\n`)}</tbody></table></div>`;
  // The fold comes before a row that names its case.
  const fold = rows.findIndex((row, index) => index >= OPEN_ROWS / 2 && textOf(row[0]) !== '');
  if (rows.length <= OPEN_ROWS || fold < 0) return part(rows);
  return markup`${part(rows.slice(0, fold))}<details><summary>${countOf(rows.length - fold, 'more row')}</summary>${part(rows.slice(fold))}</details>`;
}
