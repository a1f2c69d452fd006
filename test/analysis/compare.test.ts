import { expect, it } from 'vitest';
import { compareRuns } from '../../lib/analysis/compare.ts';
import { historyOf, rate, run, runOf, trial } from './records.ts';

const row = (a, b, kind, earlier = []) =>
  compareRuns(runOf(a, 50, {}, kind), runOf(b, 51, {}, kind), historyOf(earlier)).rows[0];
const nights = (...levels) => levels.map((level, night) => runOf([level - 0.1, level, level + 0.1], night));

it('agrees with SciPy 1.18.1', () => {
  // va, vb = sem(x)² / mean(x)²; v = va + vb + 2 × 0.02²; exp(t.interval(0.95, v² / (va²/2 + vb²/3), log(ratio), sqrt(v)))
  expect(row([100, 108, 95], [80, 91, 86, 84])).toMatchObject({
    ratio: expect.closeTo(0.844059405940594, 12),
    interval: [expect.closeTo(0.74371101, 7), expect.closeTo(0.95794774, 7)],
    verdict: 'worse',
    noise: { betweenRuns: 0.02, runs: 0 },
  });
});

it("respects the metric's direction and sign", () => {
  const verdicts = ['higher', 'lower', null].map((better) => row([100, 101], [150, 151], { better }).verdict);
  expect(verdicts).toEqual(['better', 'worse', 'inconclusive']);
  expect(row([-100, -101], [-150, -151]).verdict).toBe('worse');
});

it('says same only when history shows that runs agree that well', () => {
  expect(row([100, 100.2], [100.1, 100]).verdict).toBe('inconclusive');
  expect(row([100, 100.2], [100.1, 100], {}, nights(100, 100.3, 99.8, 100.1))).toMatchObject({
    verdict: 'same',
    noise: { runs: 4 },
  });
  expect(row([100, 100.2], [88, 88.1], {}, nights(100, 115, 90, 108)).verdict).toBe('inconclusive');
});

it('cannot tell from one sample, or from zero', () => {
  expect(row([100], [50])).toMatchObject({ ratio: 0.5, interval: null, verdict: 'inconclusive' });
  expect(row([100], [50], {}, nights(100, 101, 99)).verdict).toBe('worse');
  expect(row([0, 0], [1, 2])).toMatchObject({ ratio: null, verdict: 'inconclusive' });
  expect(row([0, 0], [0, 0]).verdict).toBe('same');
});

it('matches like cases, and names the others and what changed', () => {
  const on = (nodes, ami) => trial({ params: { nodes }, environment: { ami }, metrics: { speed: rate(nodes) } });
  const { rows, unmatched } = compareRuns(
    run([on(1, 'old'), on(2, 'old')], 0),
    run([on(4, 'new'), on(2, 'new')], 1),
    {},
  );
  expect(rows).toMatchObject([{ params: { nodes: 2 }, ratio: 1, changes: [{ name: 'ami', from: 'old', to: 'new' }] }]);
  expect(unmatched).toMatchObject([
    { params: { nodes: 4 }, onlyIn: 'night-1' },
    { params: { nodes: 1 }, onlyIn: 'night-0' },
  ]);
});
