import { median } from 'd3-array';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { addToMedian, medianOf, startMedian } from '../../lib/metrics/median.ts';

function stateAfter(values, limit, state = startMedian(limit)) {
  for (const value of values) addToMedian(state, value);
  return JSON.parse(JSON.stringify(state));
}

it('is exact within its limit, across a hand-over', () => {
  const values = fc.array(fc.oneof(fc.integer({ min: -3, max: 3 }), fc.double({ min: -1e3, max: 1e3, noNaN: true })), {
    minLength: 1,
    maxLength: 100,
    size: 'max',
  });
  fc.assert(
    fc.property(values, values, (first, second) => {
      expect(medianOf(stateAfter(second, 200, stateAfter(first, 200)))).toBeCloseTo(median([...first, ...second]), 9);
    }),
    { seed: 1 },
  );
});

it('stays bounded and close past its limit', () => {
  const values = Array.from({ length: 50_001 }, (_, index) => 1000 + index / 50);
  const state = stateAfter(values, 1000);
  expect(state.counts.length + state.batch.length).toBeLessThanOrEqual(2000);
  expect(Math.abs(medianOf(state) - 1500)).toBeLessThan(2);
});
