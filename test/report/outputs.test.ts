import { parse } from 'csv-parse/sync';
import { parseHTML } from 'linkedom';
import { marked } from 'marked';
import { describe, expect, it } from 'vitest';
import { compareRuns } from '../../lib/analysis/compare.ts';
import { renderComparison } from '../../lib/report/comparison.ts';
import { toJUnit } from '../../lib/report/export/junit.ts';
import { toMarkdown } from '../../lib/report/export/markdown.ts';
import { toCsv, toJsonLines } from '../../lib/report/export/rows.ts';
import { renderReport } from '../../lib/report/html.ts';
import { renderTable } from '../../lib/report/table.ts';
import { renderRun } from '../../lib/report/terminal.ts';
import { renderTrend } from '../../lib/report/trend.ts';
import { verdict } from '../../lib/report/verdict.ts';
import { run, runOf } from '../analysis/records.ts';
import { AWKWARD, awkwardSample, largeSample, nightlySample } from './samples.ts';

const style = { color: false };
const documentOf = (html) => parseHTML(html).document;
const all = (document, selector) => [...document.querySelectorAll(selector)];

describe('awkward text stays text', () => {
  const { record, earlier, history } = awkwardSample();

  it('on a terminal, in a notification and in every file', () => {
    const { subject, text } = verdict(record);
    const outputs = [
      ...[
        renderRun(record, style),
        renderComparison(compareRuns(earlier, record, {}), style),
        renderTrend(Object.values(history)[0], style),
      ],
      ...[text, toCsv(record), toMarkdown(record), toJUnit(record), renderReport(record, history)],
    ];
    for (const output of outputs) {
      expect(output).toContain('onerror=alert');
      expect(output).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
    expect(subject).toMatch(/^[ -~]{1,99}$/);
    expect(subject).toContain('resources left behind');
  });

  it('in a spreadsheet, where numbers stay numbers', () => {
    const rows = parse(toCsv(record), { columns: true });
    expect(rows).toHaveLength(9);
    expect(rows.flatMap((row) => Object.values(row)).filter((cell) => /^[-+=@]/.test(cell))).toEqual(
      Array(4).fill('-2.5'),
    );
    expect(rows[2]).toMatchObject({ 'params.n': '1', repeat: '1', warmup: 'false', value: '2', per: 'job' });
  });

  it('in Markdown', () => {
    const document = documentOf(`<body>${marked(toMarkdown(record))}</body>`);
    expect(all(document, 'img, a, em, code, h1')).toEqual([]);
    expect(document.querySelector('td').textContent).toContain('| `b` *c* [d](http://127.0.0.1:9)');
  });

  it('in JSON Lines, unchanged', () => {
    const rows = toJsonLines(record)
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(rows.at(-1)).toMatchObject({ experiment: AWKWARD, status: 'failed', metric: null, value: null });
  });

  it('in HTML', () => {
    expect(renderReport(record, history)).not.toContain('<img');
  });
});

it('lines up a table, whatever the script', () => {
  const table = {
    columns: [{ title: 'case' }, { title: 'unused' }, { title: 'n', numeric: true }],
    rows: [
      ['訓練中', '', '1'],
      ['a', '', '100'],
    ],
  };
  expect(renderTable(table, style)).toBe('case      n\n訓練中    1\na       100');
});

it('ends a run with its table and its verdict', () => {
  expect(renderRun(runOf([9012, 9140, 8977]), style).split('\n')).toEqual([
    'case   metric       median  spread    95% interval  n',
    'train  speed   9,012 tok/s   ±0.9%  8,830 to 9,256  3',
    '',
    'nightly night-0: succeeded',
    '3 of 3 trials succeeded, 4s, nothing left behind',
  ]);
});

it('puts the verdict first, then every section that has something to show', () => {
  const { record, history } = nightlySample();
  const document = documentOf(renderReport(record, history));
  expect(document.body.firstElementChild.textContent).toMatch(
    /1 expectation not met.*Likely cause: ami ami-05c1 → ami-0b7e/s,
  );
  expect(all(document, 'section:has(svg)').map(({ id }) => id)).toEqual([
    'samples',
    'scaling',
    'bandwidth',
    'price',
    'history',
    'timeline',
  ]);
  expect(verdict(record).subject).toBe('eksbench sample (made-up data): 1 expectation not met');
});

it('reports a run that was refused', () => {
  const record = run([], 0, { status: 'failed', reason: 'line 3: no such key\nline 9: no such kind' });
  expect(documentOf(renderReport(record, {})).querySelector('header pre').textContent).toBe(record.reason);
  expect(toJUnit(record)).toContain('<testsuites name="nightly" tests="2" failures="1"');
});

it('keeps the outputs of 1,000 trials in bounds, with every case in the table', () => {
  const { record, history } = largeSample();
  const report = renderReport(record, history);
  expect(report.length).toBeLessThan(1.5e6);
  expect(
    record.cases.filter(
      ({ params }) => !report.includes(`hw=${params.hw} nodes=${params.nodes} batch=${params.batch}<`),
    ),
  ).toEqual([]);
  expect(verdict(record).text.length).toBeLessThan(2000);
});
