import { describe, expect, it } from 'vitest';
import { account, callsOf, config, duringTrial, experiment, gpus, succeed } from './eks-runs.ts';

const overlap = (a, b) => a.launchedAt < b.endedAt && b.launchedAt < a.endedAt;
const ofType = (sim, type) => sim.compute.instances().filter(({ instanceType }) => instanceType === type);
const instanceOf = (sim, pod) => sim.compute.instances().find(({ node }) => node?.name === pod.spec.nodeName);

describe('pools', () => {
  it('of different types run at once, each on its own kind of AMI, and end with their own last trial', async () => {
    const { sim, stack } = account();
    const types = { 'g6.xlarge': 'NVIDIA', 'trn1.32xlarge': 'NEURON', 'c7g.2xlarge': 'STANDARD' };
    const experiments = Object.keys(types).map((type, index) =>
      experiment(type, { name: `on-${index}`, command: `sleep ${index ? 60 : 1200}; echo score 1` }),
    );
    const record = await succeed({ sim, stack }, config(experiments));

    const amiTypes = callsOf(sim, 'CreateNodegroup').map(({ input }) => input.amiType);
    expect(amiTypes.sort()).toEqual(
      ['AL2023_ARM_64_STANDARD', 'AL2023_x86_64_NEURON', 'AL2023_x86_64_NVIDIA', 'AL2023_x86_64_STANDARD'].sort(),
    );
    const [long, ...short] = Object.keys(types).flatMap((type) => ofType(sim, type));
    expect(short.map((other) => overlap(long, other) && other.endedAt < long.endedAt)).toEqual([true, true]);
    for (const trial of record.trials) {
      const [instance] = ofType(sim, trial.instanceType);
      expect(instance.endedAt - Date.parse(trial.endedAt)).toBeLessThan(15_000);
      expect(trial.environment).toMatchObject({ zone: instance.zone, ami: instance.node.ami });
    }
    const used = sim.workloads.started.map(({ pod }) => instanceOf(sim, pod).instanceType);
    expect(used.sort()).toEqual(Object.keys(types).sort());
  });

  it('take turns when the quota holds only one, and lose no time to it', async () => {
    const { sim, stack, aws } = account();
    aws.setQuota('L-DB2E81BA', 48);
    await succeed(
      { sim, stack },
      config([experiment('g6.12xlarge'), experiment('g5.12xlarge', { name: 'other' })], {
        limits: { waitForCapacity: '1s' },
      }),
    );
    const [first, second, ...more] = gpus(sim);
    expect([overlap(first, second), more]).toEqual([false, []]);
    expect(callsOf(sim, 'CreateNodegroup')).toHaveLength(3);
  });

  it('shed nodes as a sweep narrows, with no replacement and no trial on a shed node', async () => {
    const { sim, stack } = account();
    const sweep = experiment('g6.12xlarge', { replicas: '${{ matrix.n }}', matrix: { n: [1, 2, 4] }, repeat: 2 });
    const record = await succeed({ sim, stack }, config(sweep));

    expect(record.trials.map(({ nodeCount }) => nodeCount)).toEqual([4, 4, 2, 2, 1, 1]);
    const lastEnds = [1, 1, 3, 5].map((index) => Date.parse(record.trials[index].endedAt));
    const ends = gpus(sim)
      .map(({ endedAt }) => endedAt)
      .sort();
    expect(ends.map((end, index) => end >= lastEnds[index] && end < lastEnds[index] + 15_000)).toEqual([
      true,
      true,
      true,
      true,
    ]);
    for (const { pod, at } of sim.workloads.started) expect(instanceOf(sim, pod).endedAt).toBeGreaterThan(at + 60_000);
  });

  it("tag every instance, volume and interface, the CNI's too", async () => {
    const { sim, stack } = account();
    let held = [];
    duringTrial(sim, () => {
      held = sim.leftovers().filter(({ type }) => ['instance', 'volume', 'network-interface'].includes(type));
    });
    const record = await succeed({ sim, stack }, config(experiment('p4d.24xlarge', { replicas: 2 })));
    const tagged = held.filter(
      ({ tags }) => tags['eksbench.dev/run'] === record.id && tags['eksbench.dev/deployment'] === 'eksbench',
    );
    const count = (type) => tagged.filter((resource) => resource.type === type).length;
    // Each p4d has five interfaces and the system node one; the CNI adds one to each node.
    expect([count('instance'), count('volume'), count('network-interface')]).toEqual([3, 3, 2 * 5 + 1 + 3]);
    // Only the control plane's own interfaces are left, which EKS lets no one tag.
    expect(held.filter((resource) => !tagged.includes(resource)).map(({ type, tags }) => [type, tags])).toEqual([
      ['network-interface', {}],
      ['network-interface', {}],
    ]);
  });

  it('run on a custom AMI, in the named zone, with the disk asked for', async () => {
    const { sim, stack, aws } = account();
    const ami = aws.addImage({ rootDevice: '/dev/sda1' });
    const nodes = { ami, zones: ['us-east-1b'], diskGiB: 500, placementGroup: true };
    const record = await succeed({ sim, stack }, config(experiment('g6.xlarge', { nodes })));
    expect(record.trials[0].environment).toMatchObject({ ami, zone: 'us-east-1b' });
    expect(gpus(sim)[0].template).toMatchObject({
      BlockDeviceMappings: [{ DeviceName: '/dev/sda1', Ebs: { VolumeSize: 500 } }],
      Placement: { GroupName: expect.any(String) },
    });
  });

  it.each([
    ['reservation', 'on-demand'],
    ['block', 'capacity-block'],
  ])('run on a %s in its zone, with no quota and nothing free elsewhere', async (kind, market) => {
    const { sim, stack, aws } = account();
    const block = kind === 'block';
    const id = aws.addReservation({ instanceType: 'p5.48xlarge', zone: 'us-east-1c', count: 2, block });
    aws.setCapacity('p5.48xlarge', '*', 0);
    aws.setQuota('L-417A185B', 0);
    await succeed(
      { sim, stack },
      config(experiment('p5.48xlarge', { replicas: 2, nodes: { capacity: { [kind]: id } } })),
    );
    expect(gpus(sim)).toMatchObject([
      { zone: 'us-east-1c', market },
      { zone: 'us-east-1c', market },
    ]);
    expect(callsOf(sim, 'CreatePlacementGroup')).toEqual([]);
  });

  it('wait out an update of the cluster instead of failing', async () => {
    const { sim, stack, aws } = account();
    aws.on('cluster-active', ({ name }) => aws.updateCluster(name, 300));
    await succeed({ sim, stack }, config(experiment('g6.xlarge')));
    expect(sim.failures()).toEqual([]);
  });
});

describe('EFA', () => {
  it('field failure 19: its group admits itself both ways; and efa: false only withholds the devices', async () => {
    const { sim, stack } = account();
    const compared = experiment('p5.48xlarge', {
      replicas: 2,
      efa: '${{ matrix.efa }}',
      matrix: { efa: [true, false] },
    });
    await succeed({ sim, stack }, config(compared));

    const [first, second, ...more] = gpus(sim);
    expect([first.node, second.node, ...more]).toMatchObject([
      { efa: 32, efaConnected: true },
      { efa: 32, efaConnected: true, zone: first.zone },
    ]);
    const [{ input: group }] = callsOf(sim, 'CreatePlacementGroup');
    expect([group.Strategy, first.template.Placement.GroupName]).toEqual(['cluster', group.GroupName]);
    const limits = sim.workloads.started.map(({ container }) => container.resources.limits);
    expect(limits.map((each) => [Number(each['vpc.amazonaws.com/efa'] ?? 0), 'hugepages-2Mi' in each])).toEqual([
      [32, true],
      [32, true],
      [0, false],
      [0, false],
    ]);
  });

  it('is left off a single node', async () => {
    const { sim, stack } = account();
    await succeed({ sim, stack }, config(experiment('p5.48xlarge')));
    expect(gpus(sim)[0].node.efa).toBe(0);
    expect(callsOf(sim, 'CreateSecurityGroup')).toEqual([]);
  });
});

it("gives a job's own service account the run's narrow policy before its pod starts", async () => {
  const { sim, stack, aws } = account();
  sim.s3.put('datasets', 'c4/part-0', 'data');
  let identity = null;
  duringTrial(
    sim,
    ({ metadata, spec }) => {
      identity = aws.podIdentity([...sim.clusters.keys()][0], metadata.namespace, spec.serviceAccountName);
    },
    { seconds: 0 },
  );
  const storage = { data: { type: 's3', dataset: 's3://datasets/c4/' } };
  const record = await succeed({ sim, stack }, config(experiment('g6.xlarge'), { storage }));
  expect(identity.roleArn).toBe(stack.deployment.roles.job);
  expect(JSON.parse(identity.policy).Statement.map(({ Resource }) => Resource.replace('arn:aws:s3:::', ''))).toEqual([
    'datasets/c4/*',
    'datasets',
    `eksbench-results/runs/${record.id}/trials/*/output/*`,
  ]);
  expect(sim.workloads.started.at(-1).pod.spec.containers[0].env).toContainEqual({
    name: 'EKSBENCH_S3_OUTPUT',
    value: `s3://eksbench-results/runs/${record.id}/trials/${record.trials[0].id}/output/`,
  });
});
