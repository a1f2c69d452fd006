import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { CATALOGUE } from '../../lib/plan/catalogue.ts';
import { estimatePlan } from '../../lib/plan/estimate.ts';
import { nodesNeeded, roomOn } from '../../lib/plan/packing.ts';
import { firstCase, onEks, plan, refusal } from './planning.ts';

describe('pools', () => {
  it('are shared by cases that differ in node count or withhold EFA, largest first, warm-ups first, interleaved', async () => {
    const matrix = { n: [1, 2], efa: ['on', 'off'] };
    const { pools, trials, cases } = await plan(
      onEks('p5.48xlarge', { replicas: '${{ matrix.n }}', efa: '${{ matrix.efa }}', matrix, warmup: 1, repeat: 2 }),
    );
    expect(pools).toMatchObject([
      { id: 'p5-48xlarge', count: 2, nodes: { efa: true, placementGroup: true, diskGiB: 200 } },
    ]);
    expect(cases.map(({ efaDevices }) => efaDevices)).toEqual([32, 0, 32, 0]);
    const order = ['on-w0', 'off-w0', 'on-r0', 'off-r0', 'on-r1', 'off-r1'];
    expect(trials.map(({ id }) => id)).toEqual([2, 1].flatMap((n) => order.map((rest) => `e-${n}-${rest}`)));
    expect(trials.map(({ index }) => index)).toEqual([...trials.keys()]);
  });

  it('are apart for another type, capacity or AMI', async () => {
    const nodes = [
      {},
      { instanceType: 'g5.xlarge' },
      { capacity: 'spot' },
      { ami: 'ami-01' },
      { capacity: 'on-demand', diskGiB: 200 },
    ];
    const { cases } = await plan(
      onEks('g6.xlarge', {
        nodes: '${{ matrix.v.nodes }}',
        matrix: { v: nodes.map((each, name) => ({ name, nodes: each })) },
      }),
    );
    const ids = cases.map(({ pool }) => pool);
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 2, 3, 0]);
  });

  it.each([
    ['p5.48xlarge', { replicas: 2 }, 32, true],
    ['p5.48xlarge', { replicas: 4, gpus: 4 }, 16, true],
    ['p5.48xlarge', { replicas: 1 }, 0, false],
    ['p5.48xlarge', { replicas: 2, efa: false }, 0, true],
    ['p5.48xlarge', { replicas: 2, nodes: { efa: false } }, 0, false],
    ['p6-b300.48xlarge', { replicas: 2 }, 16, true],
    ['g6.xlarge', { replicas: 2 }, 0, false],
  ])('of %s with %j give each pod %i EFA devices', async (type, experiment, devices, efa) => {
    const { cases, pools, addons } = await plan(onEks(type, experiment));
    expect([cases[0].efaDevices, pools[0].nodes.efa, addons.some(({ name }) => name.startsWith('efa'))]).toEqual([
      devices,
      efa,
      efa,
    ]);
  });

  it('of reserved capacity get no placement group', async () => {
    const { pools } = await plan(onEks('p5.48xlarge', { replicas: 2, nodes: { capacity: { block: 'cr-01' } } }));
    expect(pools[0].nodes).toMatchObject({
      capacity: { type: 'block', id: 'cr-01' },
      efa: true,
      placementGroup: false,
    });
  });
});

describe('node counts', () => {
  it.each([
    ['c7i.2xlarge', { replicas: 4, resources: { cpu: 2 } }, 2],
    ['c7i.2xlarge', { replicas: 2, resources: { memory: '8Gi' } }, 2],
    ['c7i.2xlarge', { replicas: 120 }, 3],
    ['c7i.2xlarge', { replicas: 2, nodes: { count: 3 } }, 3],
    ['g6.12xlarge', { replicas: 5, gpus: 1 }, 2],
    ['g6.12xlarge', { gpus: 0, services: { llm: { image: 'x', gpus: 4 } } }, 1],
    ['g6.12xlarge', { services: { llm: { image: 'x', gpus: 4 } } }, 2],
  ])('%s with %j is %i', async (type, experiment, nodeCount) => {
    expect((await firstCase(onEks(type, experiment))).nodeCount).toBe(nodeCount);
  });

  it.each([
    ['c7i.2xlarge', { resources: { cpu: 8 } }, /8 CPUs, but a c7i.2xlarge leaves 7.66/],
    ['c7i.2xlarge', { resources: { memory: '16Gi' } }, /16Gi of memory/],
    ['g6.xlarge', { gpus: 2 }, /2 GPUs in each pod, but a g6.xlarge has 1/],
    ['g6.xlarge', { replicas: 2, nodes: { count: 1 } }, /count: 1 is too few.*need 2/],
    ['g6.xlarge', { replicas: 2, efa: true }, /a g6.xlarge has 0/],
    ['g6xlarge', {}, /not an EC2 instance type/],
    [undefined, {}, /needs an instance type/],
  ])('%s cannot hold %j', async (type, experiment, message) => {
    expect(await refusal(onEks(type, experiment))).toMatch(message);
  });

  it('agree with placing the pods one by one', () => {
    const room = roomOn(CATALOGUE.get('c7i.4xlarge'));
    const groups = fc.array(
      fc.record({ cpu: fc.constantFrom(1, 2, 3, 5, 8), replicas: fc.integer({ min: 1, max: 30 }) }),
      { maxLength: 4 },
    );
    const property = fc.property(groups, (all) => {
      const free = [];
      for (const cpu of all.flatMap((group) => Array(group.replicas).fill(group.cpu)).sort((a, b) => b - a)) {
        const at = free.findIndex((left) => left >= cpu);
        if (at < 0) free.push(room[0] - cpu);
        else free[at] -= cpu;
      }
      expect(
        nodesNeeded(
          all.map(({ cpu, replicas }) => ({ replicas, gpus: 0, resources: { cpu: String(cpu) } })),
          room,
        ),
      ).toBe(free.length);
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });
});

describe('instance types', () => {
  it('give the accelerator and the architecture', async () => {
    expect(await firstCase(onEks('trn1.32xlarge'))).toMatchObject({
      gpuResource: 'aws.amazon.com/neuron',
      job: { roles: [{ gpus: 16 }] },
    });
    expect(['c7g.large', 'g5g.xlarge', 'g4dn.xlarge'].map((name) => CATALOGUE.get(name).arch)).toEqual([
      'arm64',
      'arm64',
      'x86_64',
    ]);
  });

  it('that the catalogue lacks still plan, and are settled by live data', async () => {
    const config = onEks('p9.48xlarge', { replicas: 2, nodes: { price: '$99' } });
    const offline = await plan(config);
    expect(offline.notes.join()).toMatch(/p9.48xlarge is not in the catalogue/);
    expect(estimatePlan(offline).pools[0].usdPerHour).toBeCloseTo(198, 0);
    const live = await plan(config, { instanceTypes: [{ ...CATALOGUE.get('p5en.48xlarge'), name: 'p9.48xlarge' }] });
    expect([live.notes, live.cases[0].efaDevices, live.cases[0].job.roles[0].gpus]).toEqual([[], 16, 8]);
    expect(live.pools[0].nodes.hardware.price).toMatchObject({ usdPerHour: 99, source: 'config' });
  });
});

describe('the estimate', () => {
  const nodeHour = 55.04 + (200 * 0.08 + 875 * 0.04 + 1000 * 0.005) / 730;

  it('bills each trial for its own node count', async () => {
    const config = onEks('p5.48xlarge', {
      replicas: '${{ matrix.n }}',
      matrix: { n: [1, 2] },
      timeout: '10m',
      startTimeout: '5m',
    });
    const [pool] = estimatePlan(await plan(config)).pools;
    expect(pool.fixed).toEqual({ seconds: 645, usd: expect.closeTo((645 * (2 * nodeHour + 0.124)) / 3600, 4) });
    expect(pool.worst).toEqual({
      seconds: 645 + 1800,
      usd: expect.closeTo(((645 * 2 + 900 * 3) * nodeHour + 2445 * 0.124) / 3600, 4),
    });
  });

  it('ends at the limits when no timeout does', async () => {
    const { worst, pools } = estimatePlan(await plan(onEks('p5.48xlarge', { replicas: 2 })));
    expect([worst.usd, pools[0].worst.usd]).toEqual([500, expect.closeTo(500, 6)]);
    expect(estimatePlan(await plan(onEks('c7i.large'))).worst.seconds).toBe(6 * 3600);
  });

  it('has no figure for a type without a price', async () => {
    expect(estimatePlan(await plan(onEks('p5e.48xlarge')))).toMatchObject({
      fixed: { usd: null },
      pools: [{ usdPerHour: null }],
    });
  });
});
