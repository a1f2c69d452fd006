import { describe, expect, it } from 'vitest';
import { formatNumber } from '../../lib/analysis/format.ts';
import { describeSamples, tQuantile } from '../../lib/analysis/statistics.ts';
import { rate, run, runOf, trial } from './records.ts';

describe('against SciPy 1.18.1', () => {
  // scipy.stats.t.ppf(probability, degrees)
  it.each([
    [0.975, 1, 12.706204736174694],
    [0.975, 2, 4.302652729749462],
    [0.975, 4.5, 2.6589123472044034],
    [0.99, 6, 3.1426684032910064],
    [0.975, 999, 1.9623414611334493],
    [0.975, Infinity, 1.959963984540054],
  ])('t(%d, %d)', (probability, degrees, expected) => {
    expect(tQuantile(probability, degrees) / expected).toBeCloseTo(1, degrees < 1000 ? 7 : 5);
  });

  // numpy.median(s), numpy.std(s, ddof=1), scipy.stats.ttest_1samp(s, 0).confidence_interval()
  it.each([
    [[41.5, 43.1], 42.3, 1.1313708498984771, 32.13503621106023, 52.46496378893976],
    [[9012, 9140, 8977], 9012, 85.8079250419214, 8829.841297436318, 9256.158702563682],
    [[0.52, 0.49, 0.61, 0.55, 0.47, 0.58, 0.5], 0.52, 0.05080307452263475, 0.48444356395482785, 0.5784135789023149],
  ])('%j', (samples, ...expected) => {
    const { median, stddev, interval } = describeSamples(samples);
    expect([median, stddev, ...interval]).toEqual(expected.map((value) => expect.closeTo(value, 5)));
  });
});

it('counts only trials that succeeded and are no warm-up, and gives one sample no spread', () => {
  const speed = (value) => ({ speed: rate(value) });
  const { cases } = run([
    trial({ warmup: true, metrics: speed(1) }),
    trial({ status: 'invalid', metrics: speed(2) }),
    trial({ metrics: speed(3) }),
  ]);
  expect(cases[0].metrics.speed).toMatchObject({ samples: [3], median: 3, stddev: null, interval: null });
});

it('keeps a series across images and params, and starts another for other hardware', () => {
  const series = (more, record) => run([trial({ params: { a: 1, b: 2 }, ...more })], 0, record).cases[0].series;
  expect(series({ params: { b: '2', a: 1 }, environment: { image: 'new' } }, { params: { tag: 2 } })).toBe(series());
  const others = [
    series({ nodeCount: 2 }),
    series({ instanceType: 'g6.xlarge' }),
    series({}, { target: 'local' }),
    series({}, { name: 'other' }),
  ];
  expect(new Set([series(), ...others]).size).toBe(5);
});

describe('cost per unit of work', () => {
  const cost = (metric, name = 'speed') => {
    const priced = trial({
      nodeCount: 2,
      replicas: 2,
      gpus: 16,
      cost: { usdPerHour: 72, usd: 1 },
      metrics: { [name]: metric },
    });
    return run([priced]).cases[0].metrics[name].costPerUnit;
  };

  it.each([
    ['job', 20],
    ['replica', 10],
    ['gpu', 1.25],
  ])('counts a rate per %s once for each', (per, usd) => {
    expect(cost(rate(1000, { per }))).toEqual({ usd: expect.closeTo(usd, 9), per: 'million tokens' });
  });

  it.each([
    ['speed', 'tokens/GPU/s'],
    ['speed', 'tok/s/gpu'],
    ['tokens_per_gpu_per_sec', ''],
  ])('reads the rate in %s, %s', (name, unit) => {
    expect(cost(rate(1000, { unit, per: 'gpu' }), name)).toEqual({
      usd: expect.closeTo(1.25, 9),
      per: 'million tokens',
    });
  });

  it('has none for a rate of some other part of the job, unless `per` says what that is', () => {
    expect(cost(rate(1000, { unit: '' }), 'tokens_per_sec_per_node')).toBeUndefined();
    expect(cost(rate(1000), 'tokens_per_sec_per_user')).toBeUndefined();
    expect(cost(rate(1000, { unit: 'tokens/user/s' }))).toBeUndefined();
    expect(cost(rate(1000, { per: 'replica' }), 'tokens_per_sec_per_node').usd).toBeCloseTo(10, 9);
  });

  it('knows minutes, bytes and names, and what is no rate', () => {
    expect(cost(rate(60_000, { unit: 'images/min' })).usd).toBeCloseTo(20, 9);
    expect(cost(rate(1000, { unit: 'MB/s' }))).toEqual({ usd: expect.closeTo(20, 9), per: 'TB' });
    expect(cost(rate(1000, { unit: '' }), 'train_samples_per_sec').per).toBe('million samples');
    expect([cost(rate(5, { unit: 'ms' })), cost(rate(5, { unit: 'steps/s' })), cost(rate(0))]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
});

describe('scaling efficiency', () => {
  const efficiencies = (trials) => run(trials).cases.map(({ metrics }) => metrics.speed?.scalingEfficiency);
  const on = (nodes, metric, hw = 'a') =>
    trial({
      params: { hw, nodes },
      instanceType: hw,
      nodeCount: nodes,
      replicas: nodes,
      gpus: 8 * nodes,
      metrics: { speed: metric },
    });

  it('is against the smallest count on the same hardware', () => {
    expect(efficiencies([on(4, rate(150)), on(2, rate(100)), on(2, rate(500), 'b'), on(4, rate(900), 'b')])).toEqual([
      1, 0.75, 1, 0.9,
    ]);
  });

  it('does not divide a rate per GPU by the nodes again', () => {
    expect(efficiencies([on(1, rate(100, { per: 'gpu' })), on(4, rate(80, { per: 'gpu' }))])).toEqual([1, 0.8]);
  });

  it('counts replicas on one machine, and leaves out what is no throughput', () => {
    const local = (replicas, metric) => trial({ params: { replicas }, replicas, metrics: { speed: metric } });
    expect(efficiencies([local(1, rate(100)), local(2, rate(160))])).toEqual([1, 0.8]);
    expect(efficiencies([local(1, rate(90, { unit: '%' })), local(2, rate(91, { unit: '%' }))])).toEqual([
      undefined,
      undefined,
    ]);
  });
});

it('takes any name for a metric', () => {
  const { metrics } = run([
    trial({ metrics: JSON.parse('{"__proto__": {"value": 1}}') }),
    trial({ metrics: { constructor: rate(2) } }),
  ]).cases[0];
  expect(Object.entries(metrics).map(([name, { samples }]) => [name, samples])).toEqual([
    ['__proto__', [1]],
    ['constructor', [2]],
  ]);
  expect(runOf([1, 1]).cases[0].metrics.speed.interval).toEqual([1, 1]);
});

it('formats numbers without losing their size', () => {
  expect([0, 0.00012344, 4.9e-5, -1234.56, 9999.7, 348743777].map((value) => formatNumber(value))).toEqual([
    '0',
    '0.0001234',
    '4.9e-5',
    '-1,235',
    '10,000',
    '348,743,777',
  ]);
});
