// How often compare and maxRegression are wrong, with 3 repeats, 1% noise within a run and 2% between runs.
import { pathToFileURL } from 'node:url';
import { randomLcg, randomNormal } from 'd3-random';
import { compareMetric } from '../../lib/analysis/compare.ts';
import { judge } from '../../lib/analysis/expect.ts';
import { describeSamples } from '../../lib/analysis/statistics.ts';

export function errorRates(earlierRuns, rounds) {
  const noise = randomNormal.source(randomLcg(2027))();
  const night = (level) => {
    const mean = level * (1 + 0.02 * noise());
    const samples = [0, 1, 2].map(() => mean * (1 + 0.01 * noise()));
    const speed = { unit: '', better: 'higher', per: 'job', ...describeSamples(samples) };
    return {
      case: 'c',
      series: 's',
      runId: 'old',
      runStatus: 'succeeded',
      failed: [],
      environment: {},
      metrics: { speed },
    };
  };
  const counts = { falseCalls: 0, lossesCalled: 0, falseAlarms: 0, lossesCaught: 0 };
  for (let round = 0; round < rounds; round++) {
    const history = Array.from({ length: earlierRuns }, () => night(100));
    const [before, equal, slower] = [night(100), night(100), night(85)];
    const verdict = (after) => compareMetric('speed', before.metrics.speed, after.metrics.speed, history).verdict;
    const alarm = (now) =>
      judge({ id: 'new', cases: [now] }, { c: [{ metric: 'speed', maxRegression: 0.05 }] }, { s: history })[0]
        .status === 'failed';
    counts.falseCalls += ['better', 'worse'].includes(verdict(equal));
    counts.lossesCalled += verdict(slower) === 'worse';
    counts.falseAlarms += alarm(equal);
    counts.lossesCaught += alarm(slower);
  }
  return Object.fromEntries(Object.entries(counts).map(([name, count]) => [name, count / rounds]));
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  console.table([0, 3, 5, 7, 10].map((earlierRuns) => ({ earlierRuns, ...errorRates(earlierRuns, 20_000) })));
}
