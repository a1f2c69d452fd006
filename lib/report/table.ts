import { eastAsianWidth } from 'get-east-asian-width';
import { plain } from './text.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'quiet' | 'strong';
export type Cell = string | { text: string; tone: Tone };

/** Rows that the terminal, Markdown and HTML each lay out in their own way. */
export interface Table {
  columns: { title: string; numeric?: boolean }[];
  rows: Cell[][];
}

export interface Style {
  color: boolean;
}

const CODES: Record<Tone, number> = { good: 32, bad: 31, warn: 33, quiet: 2, strong: 1 };

export function textOf(cell: Cell | undefined): string {
  return typeof cell === 'object' ? cell.text : (cell ?? '');
}

export function withoutEmptyColumns({ columns, rows }: Table): Table {
  const used = columns.map((_, index) => rows.some((row) => textOf(row[index]) !== ''));
  const keep = (_: unknown, index: number): boolean => used[index] ?? false;
  return { columns: columns.filter(keep), rows: rows.map((row) => row.filter(keep)) };
}

/** The one way by which text reaches a terminal. */
export function paint(cell: Cell, { color }: Style): string {
  const text = plain(textOf(cell));
  return color && text && typeof cell === 'object' ? `\x1b[${CODES[cell.tone]}m${text}\x1b[0m` : text;
}

export function renderTable(table: Table, style: Style): string {
  const { columns, rows } = withoutEmptyColumns(table);
  const header = columns.map(({ title }): Cell => ({ text: title, tone: 'quiet' }));
  const lines = [header, ...rows].map((row) => row.map((cell) => ({ cell, width: widthOf(plain(textOf(cell))) })));
  const widths = columns.map((_, index) => lines.reduce((widest, row) => Math.max(widest, row[index]?.width ?? 0), 0));
  const laidOut = lines.map((row) =>
    row.map(({ cell, width }, index) => {
      const padding = ' '.repeat((widths[index] ?? 0) - width);
      return columns[index]?.numeric ? padding + paint(cell, style) : paint(cell, style) + padding;
    }),
  );
  return laidOut.map((row) => row.join('  ').trimEnd()).join('\n');
}

/** By code point, since a grapheme segmenter takes 20 ms to load. Only joined emoji come out too wide. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  const visible = [...text.replace(/[\p{Mn}\p{Cf}]/gu, '')];
  return visible.reduce((width, character) => width + eastAsianWidth(character.codePointAt(0) ?? 0), 0);
}
