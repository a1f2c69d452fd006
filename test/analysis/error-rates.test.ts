import { expect, it } from 'vitest';
import { errorRates } from './error-rates.ts';

it.each([0, 3, 7, 10])(
  'with %d earlier runs, noise is seldom called a change, and a loss of 15 in 100 seldom missed',
  (earlierRuns) => {
    const { falseCalls, lossesCalled, falseAlarms, lossesCaught } = errorRates(earlierRuns, 3000);
    expect(falseCalls).toBeLessThanOrEqual(0.06);
    expect(lossesCalled).toBeGreaterThanOrEqual(0.9);
    expect(falseAlarms).toBeLessThan(0.01);
    if (earlierRuns >= 3) expect(lossesCaught).toBeGreaterThanOrEqual(0.95);
  },
);
