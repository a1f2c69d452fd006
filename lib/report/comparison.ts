import { groups } from 'd3-array';
import { ASSUMED_NOISE, MIN_BASELINE_RUNS } from '../analysis/baseline.ts';
import { type Comparison, type ComparisonRow, SAME_WITHIN } from '../analysis/compare.ts';
import { describeChanges } from '../analysis/environment.ts';
import { formatChange, formatPercent, formatValue } from '../analysis/format.ts';
import { atMost } from './findings.ts';
import { type Cell, paint, renderTable, type Style } from './table.ts';
import { caseLabel, countOf } from './text.ts';

const TONES = { better: 'good', worse: 'bad', same: 'strong', inconclusive: 'quiet' } as const;

export function renderComparison({ a, b, rows, unmatched }: Comparison, style: Style): string {
  const numeric = ['mean of A', 'mean of B', 'change', '95% interval', 'run noise'].map((title) => ({
    title,
    numeric: true,
  }));
  const columns = [{ title: 'case' }, { title: 'metric' }, ...numeric, { title: 'verdict' }, { title: 'note' }];
  const changed = groups(
    rows.filter((row) => row.changes.length),
    (row) => describeChanges(row.changes),
  ).map(([changes, alike]) => {
    const cases = new Set(alike.map(caseLabel));
    return `Changed in ${cases.size === 1 ? [...cases][0] : countOf(cases.size, 'case')}: ${changes}`;
  });
  const notes = [
    ...atMost(changed, 20),
    ...atMost(
      unmatched.map(
        (entry) =>
          `Only ${entry.onlyIn === a ? 'A' : 'B'} has ${caseLabel(entry)}${entry.metric ? `, ${entry.metric}` : ''}`,
      ),
      20,
    ),
    ...(rows.some((row) => row.noise.runs === 0)
      ? [
          `* With fewer than ${MIN_BASELINE_RUNS} other runs, the noise between runs is assumed to be ${formatPercent(ASSUMED_NOISE)}.`,
        ]
      : []),
    ...(rows.some((row) => row.verdict === 'inconclusive' && row.interval)
      ? [`"same" needs the whole interval within ${formatPercent(SAME_WITHIN)}. More runs of the config narrow it.`]
      : []),
  ];
  return [
    `A: ${paint(a, style)}\nB: ${paint(b, style)}`,
    rows.length ? renderTable({ columns, rows: rows.map(toCells) }, style) : 'No case has a result in both runs.',
    notes.map((note) => paint(note, style)).join('\n'),
  ]
    .join('\n\n')
    .trimEnd();
}

function toCells(row: ComparisonRow): Cell[] {
  const { ratio, interval, noise, verdict } = row;
  return [
    caseLabel(row),
    row.metric,
    formatValue(row.a, row.unit),
    formatValue(row.b, row.unit),
    ratio === null ? '' : formatChange(ratio),
    interval?.map(formatChange).join(' to ') ?? '',
    `${formatPercent(noise.betweenRuns)}${noise.runs ? '' : '*'}`,
    { text: verdict, tone: TONES[verdict] },
    row.note ?? '',
  ];
}
