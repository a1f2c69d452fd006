import { expect, it } from 'vitest';
import { judge } from '../../lib/analysis/expect.ts';
import { loadHistory } from '../../lib/analysis/history.ts';
import { historyOf, run, runOf, trial } from './records.ts';

const results = (record, rule, earlier = []) =>
  judge(record, { train: [{ metric: 'speed', ...rule }] }, historyOf(earlier));
const regression = (value, earlier, more, kind) =>
  results(runOf([value], 99, more, kind), { maxRegression: 0.05 }, earlier)[0];
const nights = (...values) => values.map((value, night) => runOf([value], night));
const regressed = (value, night, more) =>
  runOf([value], night, { expectations: [{ case: 'train', metric: 'speed', status: 'failed' }], ...more });

it('holds the median to min and max', () => {
  expect(results(runOf([1, 8999.99, 9500]), { min: 9000, max: 9000 })).toMatchObject([
    { rule: 'min', status: 'failed', detail: '8,999.99 tok/s is below the minimum of 9,000 tok/s' },
    { rule: 'max', status: 'passed' },
  ]);
});

it('never passes a metric that is not there', () => {
  expect(results(run([trial({ status: 'failed' })]), { min: 1 })[0].status).toBe('no-data');
  expect(results(runOf([1]), { metric: 'mfu', min: 1 })[0].status).toBe('failed');
});

it('needs three good runs', () => {
  const earlier = [...nights(100, 100), runOf([100], 2, { status: 'cancelled' }), regressed(100, 3)];
  expect(regression(50, earlier)).toMatchObject({ status: 'forming', detail: expect.stringContaining('2 of 3') });
});

it('needs both the threshold and the prediction bound', () => {
  expect(regression(96, nights(...Array(10).fill(100))).status).toBe('passed');
  // SciPy 1.18.1: mean(h) - t.ppf(0.99, 7) × std(h, ddof=1) × sqrt(1 + 1/8) = 93.640384
  const noisy = nights(100, 103, 98, 101, 97, 102, 99, 100);
  expect([93.6404, 93.6403].map((value) => regression(value, noisy).status)).toEqual(['passed', 'failed']);
});

it('respects the direction, and names what changed as the likely cause', () => {
  const earlier = [0, 1, 2].map((night) => runOf([100], night, { environment: { ami: 'ami-1' } }));
  expect(regression(130, earlier).status).toBe('passed');
  expect(regression(130, earlier, { environment: { ami: 'ami-2' } }, { better: 'lower' })).toMatchObject({
    status: 'failed',
    detail:
      '130 tok/s is 30% worse than the baseline of 100 tok/s from 3 runs (5% allowed). Likely cause: ami ami-1 → ami-2',
  });
});

it('keeps failing however long the regression lasts', async () => {
  const earlier = [...nights(100, 101, 99), ...Array.from({ length: 90 }, (_, night) => regressed(80, 3 + night))];
  const [points] = Object.values(historyOf(earlier));
  const record = runOf([80], 99);
  const history = await loadHistory({ series: async ({ limit }) => points.slice(0, limit) }, record);
  expect(judge(record, { train: [{ metric: 'speed', maxRegression: 0.05 }] }, history)[0].status).toBe('failed');
});

it('starts again from a run that was accepted', () => {
  const earlier = [...nights(100, 101, 99), regressed(80, 3, { accepted: true })];
  expect(regression(80, earlier).status).toBe('forming');
  const formed = [...earlier, runOf([80], 4), runOf([80], 5)];
  expect([80, 65].map((value) => regression(value, formed).status)).toEqual(['passed', 'failed']);
});
