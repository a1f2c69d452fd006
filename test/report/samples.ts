// Made-up runs that fill every part of the report. None of their figures was measured.
import { randomLcg, randomNormal } from 'd3-random';
import { judge } from '../../lib/analysis/expect.ts';
import { costOf } from '../../lib/results/cost.ts';
import { historyOf, rate, run, trial } from '../analysis/records.ts';

const HARDWARE = [
  { hw: 'a100', type: 'p4d.24xlarge', usd: 21.96, speed: 3300, keeps: 0.93, link: 80 },
  { hw: 'h100', type: 'p5.48xlarge', usd: 55.04, speed: 9600, keeps: 0.965, link: 440 },
];

function night(number, ami, noise) {
  const at = (minutes) => new Date(Date.UTC(2027, 0, 1 + number, 3) + minutes * 60_000).toISOString();
  const span = (from, to) => ({ startedAt: at(from), endedAt: at(to) });
  const price = (usdPerHour) => ({ usdPerHour, date: '2027-01-01', source: 'catalogue' });
  const trials = HARDWARE.flatMap(({ hw, type, usd, speed, keeps, link }) => {
    const tonight = 1 + 0.008 * noise();
    const vary = (value) => value * tonight * (1 + 0.008 * noise());
    let minute = 15;
    const repeats = (experiment, params, nodes, minutes, metrics) =>
      [0, 1, 2].map((repeat) => {
        minute += minutes + 0.1;
        return trial({
          ...{
            experiment,
            params,
            repeat,
            pool: hw,
            instanceType: type,
            nodeCount: nodes,
            replicas: nodes,
            gpus: 8 * nodes,
          },
          ...{ environment: { ami, instanceType: type }, metrics: metrics(), ...span(minute - minutes, minute) },
          cost: { usdPerHour: usd * nodes, usd: (usd * nodes * minutes) / 60 },
        });
      });
    const bandwidth = () => {
      const peak = vary(link * (ami === 'ami-0b7e' && hw === 'h100' ? 0.82 : 1));
      const points = Array.from({ length: 24 }, (_, power) => 2 ** (10 + power)).map((size) => {
        const busbw = (peak * size) / (size + link * 1e5);
        return { size, busbw, time: size / busbw / 500 };
      });
      return { busbw_peak: { value: points.at(-1).busbw, unit: 'GB/s', better: 'higher', per: 'gpu', points } };
    };
    const train = (nodes) =>
      repeats('train', { hw, nodes }, nodes, 2, () => ({
        tokens_per_sec: rate(vary(speed * keeps ** Math.log2(nodes)), { per: 'gpu' }),
      }));
    return [...train(4), ...repeats('all-reduce', { hw }, 4, 0.7, bandwidth), ...train(2), ...train(1)];
  });
  const meters = [
    { what: 'control plane', count: 1, price: price(0.1), ...span(0.2, 47) },
    ...HARDWARE.flatMap(({ hw, type, usd }) =>
      [
        [2, 23.8],
        [1, 30.1],
        [1, 36.4],
      ].map(([count, end]) => ({ what: type, pool: hw, count, price: price(usd), ...span(11, end) })),
    ),
  ];
  const phases = [
    { name: 'create-cluster', ...span(0.2, 10.5) },
    { name: 'install-addons', ...span(10.5, 14) },
    ...HARDWARE.map(({ hw }) => ({ name: 'start-nodes', pool: hw, ...span(10.5, 15) })),
    { name: 'teardown', ...span(36.5, 47) },
  ];
  return run(trials, number, {
    name: 'sample (made-up data)',
    environment: { kubernetes: '1.36' },
    phases,
    cost: costOf(meters, 0),
    endedAt: at(47),
  });
}

/** Two weeks of nightly runs. On the last night a new AMI slows the network. */
export function nightlySample() {
  const noise = randomNormal.source(randomLcg(1))();
  const history = historyOf(Array.from({ length: 13 }, (_, number) => night(number, 'ami-05c1', noise)));
  const record = night(13, 'ami-0b7e', noise);
  const rule = [{ metric: 'busbw_peak', maxRegression: 0.05 }];
  return {
    record: { ...record, expectations: judge(record, { 'all-reduce-a100': rule, 'all-reduce-h100': rule }, history) },
    history,
  };
}

/** 1,000 trials of 500 cases in 10 pools, of which some fail. */
export function largeSample() {
  const random = randomLcg(2);
  const at = (seconds) => new Date(Date.UTC(2027, 0, 2, 3) + seconds * 1000).toISOString();
  const trials = Array.from({ length: 1000 }, (_, index) => {
    const [pool, nodes, batch] = [
      index % 10,
      1 + (Math.floor(index / 10) % 5),
      8 * (1 + (Math.floor(index / 50) % 10)),
    ];
    const failure = {
      status: 'failed',
      reason: `worker-${index % 3} was OOMKilled`,
      metrics: {},
      failure: { replica: 'worker-0', lastLines: ['step 41', 'Killed'] },
    };
    return trial({
      ...{
        params: { hw: `type${pool}`, nodes, batch },
        repeat: Math.floor(index / 500),
        pool: `pool${pool}`,
        instanceType: `type${pool}`,
      },
      ...{
        nodeCount: nodes,
        replicas: nodes,
        startedAt: at(index * 3),
        endedAt: at(index * 3 + 25),
        cost: { usdPerHour: nodes * (pool + 1), usd: 0.1 },
      },
      metrics: {
        speed: rate(1000 * nodes ** 0.9 * (pool + 2) * Math.log(batch) * (1 + random() / 20)),
        latency: { value: batch + random(), unit: 'ms', better: 'lower' },
      },
      ...(index % 41 === 0 && failure),
    });
  });
  const record = run(trials, 1, { status: 'failed', reason: 'worker-0 was OOMKilled', endedAt: at(3100) });
  return { record, history: historyOf([run(trials, 0)]) };
}

export const AWKWARD =
  '=1+1 </title></style><img src=x onerror=alert(1)> "q" & \x1b[31m\x1b]0;title\x07\x00 | `b` *c* [d](http://127.0.0.1:9) ]]>\n# e \u202e';

/** A run in which every name and every line is AWKWARD. */
export function awkwardSample() {
  const text = AWKWARD;
  const metrics = (value) => ({
    [text]: { value, unit: `${text.replace('\n', '')}/s`, better: 'higher', points: [{ size: 8, busbw: 1, time: 1 }] },
    delta: { value: -2.5, unit: '', better: null },
  });
  const named = { experiment: text, pool: text, instanceType: text, environment: { [text]: text } };
  const trials = [
    ...[1, 2].flatMap((n) =>
      [0, 1].map((repeat) =>
        trial({
          ...named,
          params: { [text]: text, n },
          repeat,
          nodeCount: n,
          replicas: n,
          metrics: metrics(n + repeat),
          cost: { usdPerHour: 1, usd: 1 },
        }),
      ),
    ),
    trial({
      ...named,
      params: { [text]: text, n: 3 },
      status: 'failed',
      reason: text,
      failure: { replica: text, lastLines: [text] },
    }),
  ];
  const span = { startedAt: trials[0].startedAt, endedAt: trials[0].endedAt };
  const more = {
    ...{
      name: text,
      trigger: text,
      status: 'failed',
      reason: text,
      notes: [text],
      checks: [{ name: text, status: 'not-made', detail: text }],
    },
    ...{
      phases: [{ name: text, ...span }],
      teardown: { status: 'leaked', leftovers: [{ type: text, id: text, detail: text }] },
    },
    expectations: [{ case: trials[0].case, metric: text, rule: 'min', status: 'failed', detail: text }],
    cost: costOf([{ what: text, count: 1, price: { usdPerHour: 1, date: text, source: 'config' }, ...span }], 0),
  };
  const earlier = run(trials, -1, { ...more, environment: { image: text } });
  return { record: run(trials, 0, more), earlier, history: historyOf([earlier]) };
}
