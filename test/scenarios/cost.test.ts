import { describe, expect, it } from 'vitest';
import { account, config, expectClean, experiment, gpus, MINUTE, statuses, succeed } from './eks-runs.ts';

it("estimates a run within 3% of the simulation's bill, at live prices, and closes every meter", async () => {
  const { sim, stack, aws } = account();
  aws.setPrice('p5.48xlarge', 70);
  aws.setCapacity('p5.48xlarge', 'us-east-1a', 2);
  const sweep = experiment('p5.48xlarge', {
    replicas: '${{ matrix.n }}',
    matrix: { n: [1, 2, 4] },
    command: 'sleep 600; echo score 1',
    efa: false,
  });
  const { cost, trials } = await succeed({ sim, stack }, config(sweep));

  expect(Math.abs(cost.usd / aws.bill().usd - 1)).toBeLessThan(0.03);
  expect(cost.items.filter(({ endedAt }) => endedAt === null)).toEqual([]);
  expect(new Set(cost.items.map(({ what }) => what))).toEqual(
    new Set([
      'control plane',
      'system node (m6i.xlarge)',
      'disk of system node (m6i.xlarge)',
      'p5.48xlarge',
      'disk of p5.48xlarge',
      'Lambda that watches trials',
    ]),
  );
  expect(cost.items.find(({ what }) => what === 'p5.48xlarge').price).toMatchObject({ usdPerHour: 70, source: 'live' });
  expect(trials.map((trial) => trial.cost.usdPerHour)).toEqual([280, 140, 70]);
});

it('saves each meter before it asks for the thing', async () => {
  const { sim, stack } = account();
  await succeed({ sim, stack }, config(experiment('g6.xlarge')));
  const first = (test) => sim.cloud.calls.findIndex(test);
  const metered = (name) =>
    first(({ operation, input }) => operation === 'PutObject' && input.Key.includes(`/meters/eks/${name}/`));
  const asked = (operation, name) =>
    first((call) => call.operation === operation && (call.input.nodegroupName ?? '').includes(name));
  const pairs = [
    [metered('control-plane'), asked('CreateCluster', '')],
    [metered('system-node'), asked('CreateNodegroup', 'system')],
    [metered('pools'), asked('CreateNodegroup', 'g6')],
  ];
  expect(pairs.map(([meter, request]) => meter >= 0 && meter < request)).toEqual([true, true, true]);
});

it("stops in mid-trial with the simulation's own bill under the cap, and keeps the finished trial", async () => {
  const { sim, stack, aws } = account();
  const long = experiment('p5.48xlarge', { replicas: 2, command: 'sleep 1200; echo score 1', repeat: 3, efa: false });
  const record = await stack.run(config(long, { limits: { maxCost: 80 } }));
  expect(statuses(record)).toEqual(['succeeded', 'cancelled', 'skipped']);
  expect(record.reason).toContain('maxCost');
  expect(aws.bill().usd).toBeGreaterThan(65);
  expect(aws.bill().usd).toBeLessThan(80);
  expectClean(sim, record);
});

it('holds the cap while nodes that never become usable are waited for', async () => {
  const { sim, stack, aws } = account();
  sim.workloads.pullError = (image) => (image.includes('device-plugin') ? 'not found' : undefined);
  const record = await stack.run(config(experiment('p5.48xlarge', { replicas: 2 }), { limits: { maxCost: 25 } }));
  expect(record.reason).toContain('maxCost');
  expect(aws.bill().usd).toBeLessThan(25);
  expectClean(sim, record);
});

it('has stopped all billing by maxDuration', async () => {
  const { sim, stack, aws } = account();
  const began = sim.clock.now();
  const record = await stack.run(
    config(experiment('g6.xlarge', { command: 'sleep 9000', stallTimeout: '3h' }), { limits: { maxDuration: '1h' } }),
  );
  expect([statuses(record), gpus(sim).length]).toEqual([['cancelled'], 1]);
  expect(Math.max(...aws.bill().items.map(({ end }) => end)) - began).toBeLessThan(60 * MINUTE);
});

it('prices a version in extended support as such', async () => {
  const { cost } = await succeed(account(), config(experiment('g6.xlarge'), { cluster: { version: '1.34' } }));
  expect(cost.items.find(({ what }) => what === 'control plane').price.usdPerHour).toBe(0.6);
});

it("holds the cap in a dearer region, and meters all but the control plane at that region's level", async () => {
  const { sim, stack, aws } = account({ region: 'sa-east-1', storagePrices: 1.9 });
  sim.workloads.imageGB = () => 1;
  const long = experiment('c7i.large', { command: 'sleep 20000', stallTimeout: '6h' });
  const record = await stack.run(config(long, { storage: { data: { type: 'efs' } }, limits: { maxCost: 6 } }));
  expect(record.reason).toContain('maxCost');
  expect(aws.bill().usd).toBeLessThan(6);
  const rates = [/^control plane/, /^disk of c7i/, /^Lambda/].map((what) => itemsOf(record, what)[0].price.usdPerHour);
  expect(rates).toEqual([0.1, expect.closeTo((56 * 1.9) / 730, 4), expect.closeTo(0.124 * 1.9, 3)]);
  const [{ what, usd }] = itemsOf(record, /^NAT/);
  expect(usd / Number(/([\d.]+) GB/.exec(what)[1])).toBeCloseTo(0.065 * 1.9, 4);
});

const itemsOf = ({ cost }, pattern) => cost.items.filter(({ what }) => pattern.test(what));

it('meters one poller for each trial that can run at once', async () => {
  const shared = experiment('c7i.2xlarge', { repeat: 3, command: 'sleep 1800; echo score 1', stallTimeout: '1h' });
  const [pollers] = itemsOf(await succeed(account(), config(shared, { parallel: 8 })), /Lambda/);
  expect(pollers).toMatchObject({ count: 3, price: { usdPerHour: expect.closeTo(0.124, 4) } });
  expect(pollers.usd).toBeGreaterThan(3 * 0.124 * 0.5);
});

describe('image pulls', () => {
  const BIG = 'nvcr.io/nvidia/pytorch:26.01-py3';
  const pulling = (image, more) => {
    const here = account();
    here.sim.workloads.imageGB = (name) => (name === image ? 10 : 0);
    here.aws.addEcrImage('train', 'v1');
    return [here, experiment('g6.xlarge', { image, command: 'sleep 50; echo score 1', ...more })];
  };

  it('are charged once for each node, those that were shed included', async () => {
    const [here, sweep] = pulling(BIG, { replicas: '${{ matrix.n }}', matrix: { n: [1, 4] }, repeat: 2 });
    expect(itemsOf(await succeed(here, config(sweep)), /NAT/)).toMatchObject([
      { what: 'NAT traffic for 40.0 GB of images', usd: expect.closeTo(40 * 0.065, 6) },
    ]);
  });

  it("are free from the region's own ECR", async () => {
    const [here, local] = pulling('111122223333.dkr.ecr.us-east-1.amazonaws.com/train:v1');
    expect(itemsOf(await succeed(here, config(local)), /NAT/)).toEqual([]);
  });

  it('count against the cap while the trial runs', async () => {
    const [{ sim, stack, aws }, long] = pulling(BIG, { replicas: 10, command: 'sleep 1700; echo score 1' });
    const record = await stack.run(config(long, { limits: { maxCost: 10 } }));
    expect([statuses(record), record.reason]).toEqual([['cancelled'], expect.stringContaining('maxCost')]);
    expect(aws.bill().usd + 100 * 0.065).toBeLessThan(10);
    expectClean(sim, record);
  });
});
