import { describe, expect, it } from 'vitest';
import {
  account,
  awsError,
  callsOf,
  config,
  duringTrial,
  expectClean,
  experiment,
  gpus,
  MINUTE,
  statuses,
  succeed,
} from './eks-runs.ts';

describe('field failure 11: no capacity', () => {
  it('for one of three types at two node counts marks its trials, and the others go on', async () => {
    const { sim, stack, aws } = account();
    aws.setCapacity('p5.48xlarge', '*', 0);
    const matrix = { type: ['g6.12xlarge', 'p5.48xlarge', 'p4d.24xlarge'], n: [1, 2] };
    const record = await stack.run(config(experiment('${{ matrix.type }}', { replicas: '${{ matrix.n }}', matrix })));

    const of = (type) => record.trials.filter(({ instanceType }) => instanceType === type);
    expect(matrix.type.map((type) => statuses({ trials: of(type) }))).toEqual([
      ['succeeded', 'succeeded'],
      ['no-capacity', 'no-capacity'],
      ['succeeded', 'succeeded'],
    ]);
    expect(of('p5.48xlarge')[0].reason).toMatch(
      /2 x p5.48xlarge.*us-east-1a: .*sufficient.*us-east-1b: .*us-east-1c: /,
    );
    const tries = callsOf(sim, 'CreateNodegroup').filter(({ input }) => input.nodegroupName.includes('p5'));
    expect((tries.at(-1).at - tries[0].at) / MINUTE).toBeGreaterThan(13);
    expect((tries.at(-1).at - tries[0].at) / MINUTE).toBeLessThan(16);
    expect(record.cost.items.filter(({ what, usd }) => what.includes('p5') && usd > 0)).toEqual([]);
    expect(record.status).toBe('failed');
    expectClean(sim, record);
  });

  it('for part of a fleet releases that part within a minute, and tries the next zone', async () => {
    const { sim, stack, aws } = account();
    aws.setCapacity('p5.48xlarge', 'us-east-1a', 1);
    const record = await succeed({ sim, stack }, config(experiment('p5.48xlarge', { replicas: 2 })));
    const [partial, ...fleet] = gpus(sim);
    expect([partial, ...fleet].map(({ zone }) => zone)).toEqual(['us-east-1a', 'us-east-1b', 'us-east-1b']);
    expect(partial.endedAt - partial.launchedAt).toBeLessThan(MINUTE);
    expect(record.trials[0].environment.zone).toBe('us-east-1b');
  });

  it("does not hold a partial fleet's use of the quota against the next zone", async () => {
    const { sim, stack, aws } = account();
    aws.setQuota('L-417A185B', 2 * 192);
    aws.setCapacity('p5.48xlarge', '*', 1);
    aws.setCapacity('p5.48xlarge', 'us-east-1b', 2);
    const record = await succeed({ sim, stack }, config(experiment('p5.48xlarge', { replicas: 2 })));
    expect(record.trials[0].environment.zone).toBe('us-east-1b');
  });

  it('that ends within waitForCapacity costs only the wait', async () => {
    const { sim, stack, aws } = account();
    aws.setCapacity('g6.xlarge', '*', 0);
    aws.on('cluster-active', () => sim.clock.after(8 * MINUTE, () => aws.setCapacity('g6.xlarge', '*', Infinity)));
    await succeed({ sim, stack }, config(experiment('g6.xlarge', { nodes: { zones: ['us-east-1c'] } })));
    expect(gpus(sim).map(({ zone }) => zone)).toEqual(['us-east-1c']);
  });
});

describe('a lost node', () => {
  const spot = (more) => config(experiment('g6.12xlarge', { replicas: 2, nodes: { capacity: 'spot' }, ...more }));

  it('interrupts its trial, which is not rerun, and the next trial names the replacement', async () => {
    const { sim, stack, aws } = account();
    duringTrial(sim, () => aws.interrupt(gpus(sim)[1].id));
    const record = await stack.run(spot({ repeat: 2 }));
    const [, lost, replacement] = gpus(sim);
    expect(record.trials).toMatchObject([
      { status: 'interrupted', reason: expect.stringMatching(`${lost.id} was lost.*Spot`), metrics: {} },
      { status: 'succeeded', environment: { replacementNodes: replacement.id } },
    ]);
    expect(record.cases[0].metrics.score.samples).toEqual([41.5]);
    expect(callsOf(sim, 'UpdateAutoScalingGroup')[0].input.CapacityRebalance).toBe(false);
    expectClean(sim, record);
  });

  it('is blamed when its peer crashes before Kubernetes notices', async () => {
    const { sim, stack, aws } = account();
    duringTrial(sim, () => aws.interrupt(gpus(sim)[1].id));
    const record = await stack.run(spot({ command: 'sleep 22; exit 1' }));
    expect(record.trials).toMatchObject([{ status: 'interrupted', reason: expect.stringContaining('was lost') }]);
  });

  it('that is never replaced is waited for once, and smaller trials still run', async () => {
    const { sim, stack, aws } = account();
    duringTrial(sim, () => {
      aws.setCapacity('g6.12xlarge', '*', 0);
      aws.interrupt(gpus(sim)[0].id);
    });
    const record = await stack.run(spot({ replicas: '${{ matrix.n }}', matrix: { n: [1, 2] }, repeat: 3 }));
    expect(statuses(record)).toEqual([
      'interrupted',
      'no-capacity',
      'no-capacity',
      'succeeded',
      'succeeded',
      'succeeded',
    ]);
    expect(record.trials[1].reason).toMatch(new RegExp(`only 1 of 2 nodes.*${gpus(sim)[0].id} was lost`));
    expect(Date.parse(record.trials[3].startedAt) - Date.parse(record.trials[0].endedAt)).toBeLessThan(22 * MINUTE);
    expectClean(sim, record);
  });
});

it('a node that never joins fails the trials that need it by name, and is the first to be shed', async () => {
  const { sim, stack, aws } = account();
  sim.cloud.fault = ({ operation, input }) => {
    if (operation !== 'CreateNodegroup' || input.nodegroupName === 'system') return;
    // After the system node has been launched, and before the pool is.
    sim.clock.after(aws.seconds.autoScalingGroupCreate * 1000 - 1, () => aws.failNext('node-join'));
  };
  const record = await stack.run(
    config(experiment('g6.12xlarge', { replicas: '${{ matrix.n }}', matrix: { n: [1, 2] } })),
  );
  const broken = gpus(sim).find(({ node }) => !node);
  expect(record.trials).toMatchObject([
    { status: 'failed', reason: expect.stringContaining(`node ${broken.id} has not joined the cluster`) },
    { status: 'succeeded' },
  ]);
  expectClean(sim, record);
});

it('nodes whose GPUs never become allocatable get no trial', async () => {
  const { sim, stack } = account();
  sim.workloads.pullError = (image) => (image.includes('device-plugin') ? 'not found' : undefined);
  const record = await stack.run(config(experiment('g6.12xlarge')));
  expect(record.trials).toMatchObject([
    { status: 'failed', reason: expect.stringContaining('offers 0 of its 4 nvidia.com/gpu') },
  ]);
  expect(sim.workloads.started).toEqual([]);
  expectClean(sim, record);
});

it('a system node that cannot be launched ends the run in minutes, with the cause', async () => {
  const { sim, stack, aws } = account();
  aws.setCapacity('m6i.xlarge', '*', 0);
  const record = await stack.run(config(experiment('g6.xlarge')));
  expect(record.reason).toMatch(/system node.*did not start.*sufficient/);
  expect(gpus(sim).map(({ launchedAt, endedAt }) => endedAt - launchedAt < 5 * MINUTE)).toEqual([true]);
  expectClean(sim, record);
});

it('steps that all run twice at once launch, move and shed one fleet', async () => {
  const { sim, stack, aws } = account();
  sim.machines.onTask = (step) => (/^(create-cluster|start-|release-nodes)/.test(step) ? 'twice' : undefined);
  aws.setCapacity('g6.12xlarge', 'us-east-1a', 1);
  const sweep = experiment('g6.12xlarge', { replicas: '${{ matrix.n }}', matrix: { n: [1, 2, 4] } });
  const { cost } = await succeed({ sim, stack }, config(sweep));
  expect(gpus(sim)).toHaveLength(1 + 4);
  expect(Math.abs(cost.usd / aws.bill().usd - 1)).toBeLessThan(0.1);
});

it('a refusal to shed a node while Auto Scaling is busy is waited out', async () => {
  const { sim, stack } = account();
  let refusals = 8;
  sim.cloud.fault = ({ operation }) =>
    operation === 'TerminateInstanceInAutoScalingGroup' && refusals-- > 0
      ? awsError('ScalingActivityInProgressFault')
      : undefined;
  await succeed(
    { sim, stack },
    config(experiment('g6.xlarge', { replicas: '${{ matrix.n }}', matrix: { n: [1, 2] } })),
  );
  expect(refusals).toBeLessThan(0);
});
