import { DeleteClusterCommand, DeleteNodegroupCommand, EKSClient } from '@aws-sdk/client-eks';
import { describe, expect, it } from 'vitest';
import { createCluster } from '../../lib/targets/eks/create-cluster.ts';
import { startNodes } from '../../lib/targets/eks/start-nodes.ts';
import { createStorage } from '../../lib/targets/eks/storage/create-storage.ts';
import { taggedRunIds } from '../../lib/targets/eks/tagged-run-ids.ts';
import { resourceName } from '../../lib/targets/eks/tags.ts';
import { addInterface } from '../sim/aws/ec2/interfaces.ts';
import { addSecurityGroup } from '../sim/aws/ec2/security-groups.ts';
import { account, awsError, callsOf, config, expectClean, experiment, gpus, MINUTE } from './eks-runs.ts';
import { handDriven } from './eks-target.ts';

const CLEAN = { status: 'clean' };
const types = (resources) => [...new Set(resources.map(({ type }) => type))].sort();
const deny = (sim, ...operations) => {
  sim.cloud.fault = ({ operation }) => (operations.includes(operation) ? awsError('AccessDenied', 'no') : undefined);
};

async function running(options) {
  const made = account(options);
  return { ...made, run: await (await handDriven(made.stack, 'run-1')).nodes() };
}

async function expectEmptied({ sim, run }) {
  expect(await run.tearDown()).toEqual(CLEAN);
  expect([sim.leftovers(), sim.missing()]).toEqual([[], []]);
}

describe.each([
  ['takes', false],
  ['refuses', true],
])('where AWS %s the deletion of what it is still creating, teardown removes', (_, refuseEarlyDeletes) => {
  it.each([
    ['FSx', 'fsx', 0, 'DeleteFileSystem'],
    ['EFS', 'efs', 0, 'DeleteFileSystem'],
    ["EFS's mount targets", 'efs', 1, 'DeleteMountTarget'],
  ])('%s', async (_, type, minutes, deletion) => {
    const { sim, stack } = account({ refuseEarlyDeletes });
    const run = await handDriven(stack, 'run-1', config(experiment('g6.xlarge'), { storage: { data: { type } } }));
    await createStorage(run.as('create-storage'));
    await sim.clock.sleep(minutes * MINUTE);
    await createStorage(run.as('create-storage'));

    const { leftovers } = await run.pass();
    expect(callsOf(sim, deletion)).not.toEqual([]);
    expect(leftovers.map(({ detail }) => detail.includes('cannot be deleted'))).toEqual([refuseEarlyDeletes]);
    await expectEmptied({ sim, run });
  });
});

describe('teardown removes', () => {
  it('field failures 1 and 2: leaked interfaces, and before the cluster', async () => {
    const { sim, run } = await running();
    await expectEmptied({ sim, run });
    const deleted = callsOf(sim, 'DeleteNetworkInterface');
    expect(deleted).toHaveLength(3);
    expect(deleted.at(-1).at).toBeLessThan(callsOf(sim, 'DeleteCluster')[0].at);
  });

  it('field failure 2: a cluster security group that an unnamed CNI interface made outlive its cluster', async () => {
    const { sim, aws, run } = await running();
    const groups = [aws.state.clusters.get(run.name).groupId];
    const tags = { 'node.k8s.amazonaws.com/createdAt': '2027-01-02T00:00:00Z' };
    addInterface(aws.state, { subnetId: aws.network.subnetIds[0], groups, tags });
    await expectEmptied({ sim, run });
    expect(callsOf(sim, 'DeleteSecurityGroup').at(-1).input.GroupId).toBe(groups[0]);
  });

  it('field failure 3: a cluster whose deletion EKS refuses during an update', async () => {
    const { sim, aws, run } = await running();
    aws.updateCluster(run.name, 900);
    await expectEmptied({ sim, run });
    expect(callsOf(sim, 'DeleteCluster')[0].error.name).toBe('ResourceInUseException');
  });

  it('field failure 5: GPUs in its first seconds, with no drain, while EKS, S3 and FSx are down', async () => {
    const { sim, run } = await running();
    const began = sim.clock.now();
    sim.cloud.fault = ({ service }) => (['EKS', 'S3', 'FSx'].includes(service) ? 'error' : undefined);
    expect((await run.tearDown({ minutes: 3 })).status).toBe('remaining');
    expect(gpus(sim).map(({ endedAt }) => endedAt - began < 2000)).toEqual([true, true]);
    sim.cloud.fault = undefined;
    await expectEmptied({ sim, run });
    expect(sim.cloud.calls.filter(({ service }) => service === 'Kubernetes')).toEqual([]);
  });

  it('field failure 7: load balancers and volumes made inside the cluster, through listings of one item a page', async () => {
    const { sim, aws, run } = await running({ pageSize: 1 });
    for (const kind of ['classic', 'classic', 'network', 'controller']) aws.plantLoadBalancer(run.name, kind);
    for (const _ of [1, 2]) aws.plantVolume(run.name);
    await expectEmptied({ sim, run });
  });

  it('what only the cluster links to, after someone else has deleted the cluster', async () => {
    const { sim, stack, aws } = account();
    const run = await (await handDriven(stack, 'run-1')).cluster();
    aws.plantLoadBalancer(run.name, 'classic');
    aws.plantVolume(run.name);
    const eks = stack.world('user').aws(EKSClient);
    await eks.send(new DeleteNodegroupCommand({ clusterName: run.name, nodegroupName: 'system' }));
    await sim.clock.sleep(10 * MINUTE);
    await eks.send(new DeleteClusterCommand({ name: run.name }));
    await sim.clock.sleep(10 * MINUTE);
    expect(types(sim.leftovers())).toEqual([
      'classic-load-balancer',
      'launch-template',
      'network-interface',
      'security-group',
      'volume',
    ]);
    await expectEmptied({ sim, run });
  });

  it('field failure 8: a log group, once EKS can no longer make it again', async () => {
    const { sim, aws, run } = await running();
    aws.state.logGroups.add({ id: `/aws/eks/${run.name}/cluster` });
    let goneAt = Infinity;
    aws.on('cluster-deleted', () => (goneAt = sim.clock.now()));
    await expectEmptied({ sim, run });
    expect(callsOf(sim, 'DeleteLogGroup').map(({ at }) => at > goneAt)).toEqual([true]);
  });

  it('field failure 9: a cluster that was asked for a moment ago, and is not listed yet', async () => {
    const { sim, stack } = account({ visibilityMs: 45_000 });
    const run = await handDriven(stack, 'run-1');
    await createCluster(run.as('create-cluster'));
    await expectEmptied({ sim, run });
  });

  it('a pool that was asked for a moment ago, and is not listed yet', async () => {
    const { sim, stack, aws } = account();
    const run = await (await handDriven(stack, 'run-1', config(experiment('p5.48xlarge')))).cluster();
    const step = run.as('start-nodes');
    await startNodes(step, step.plan.pools[0]);
    aws.settings.visibilityMs = 60_000;
    await sim.clock.sleep(15_000);
    await expectEmptied({ sim, run });
    expect(gpus(sim).map(({ launchedAt, endedAt }) => endedAt - launchedAt < 3 * MINUTE)).toEqual([true]);
  });

  it('field failure 10: a cluster that failed to create', async () => {
    const { sim, stack, aws } = account();
    aws.failNext('cluster');
    const record = await stack.run(config(experiment('g6.xlarge')));
    expect([record.status, record.reason, gpus(sim)]).toEqual(['failed', expect.stringContaining('is FAILED'), []]);
    expectClean(sim, record);
  });

  it('everything else when one deletion is refused, and names what is left and why', async () => {
    const { sim, run } = await running();
    deny(sim, 'DeletePlacementGroup');
    const { leftovers } = await run.tearDown({ minutes: 14 });
    expect(leftovers).toEqual([{ type: 'placement group', id: expect.stringContaining('run-1'), detail: 'no' }]);
    expect(types(sim.leftovers())).toEqual(['placement-group']);
  });

  it('an Auto Scaling group that outlived its node group', async () => {
    const { sim, aws, run } = await running();
    for (const { id, name } of aws.state.nodeGroups.all()) if (name !== 'system') aws.state.nodeGroups.delete(id);
    await expectEmptied({ sim, run });
    expect(gpus(sim)).toHaveLength(2);
  });

  it('security groups that name each other', async () => {
    const { sim, aws, run } = await running();
    const tags = { 'elbv2.k8s.aws/cluster': run.name };
    const [a, b] = ['a', 'b'].map((name) => addSecurityGroup(aws.state, { name, vpcId: aws.network.vpcId, tags }));
    a.rules.push({ egress: false, protocol: '-1', group: b.id, createdAt: 0 });
    b.rules.push({ egress: false, protocol: '-1', group: a.id, createdAt: 0 });
    await expectEmptied({ sim, run });
  });

  it('everything when two copies run at once', async () => {
    const { sim, run } = await running();
    expect(await Promise.all([run.tearDown(), run.tearDown()])).toEqual([CLEAN, CLEAN]);
    expect(sim.leftovers()).toEqual([]);
  });
});

it('is not clean while any one of its listings fails', async () => {
  const { sim, stack } = account();
  const run = await handDriven(stack, 'run-1');
  const before = sim.cloud.calls.length;
  expect(await run.pass()).toEqual(CLEAN);
  const listings = new Set(sim.cloud.calls.slice(before).map(({ operation }) => operation));
  expect(listings.size).toBeGreaterThan(12);
  for (const operation of listings) {
    deny(sim, operation);
    expect([operation, (await run.pass()).status]).toEqual([operation, 'remaining']);
  }
});

describe('teardown spares', () => {
  /** The run's resources are made after the baseline, so all that is in it must survive. */
  async function spared(plant) {
    const made = account();
    await plant(made);
    made.sim.baseline();
    await expectEmptied({ sim: made.sim, run: await (await handDriven(made.stack, 'run-1')).nodes() });
  }
  const nameOf = (stack, id) => resourceName({ id, world: stack.world('teardown') });

  it("a bystander's cluster in the same VPC, with its loose interface, volume, balancers and logs", () =>
    spared(({ aws }) => aws.plantCluster('theirs')));

  it("a cluster whose name begins with the run's", () =>
    spared(({ aws, stack }) => aws.plantCluster(`${nameOf(stack, 'run-1')}-2`)));

  it('a cluster that has only one of the two tags', () =>
    spared(({ aws }) => {
      aws.plantCluster('one', { tags: { 'eksbench.dev/run': 'run-1' } });
      aws.plantCluster('other', { tags: { 'eksbench.dev/deployment': 'eksbench' } });
    }));

  it('a concurrent run', () => spared(async ({ stack }) => (await handDriven(stack, 'run-10')).nodes()));

  it("another deployment's run of the same id in the same VPC", () =>
    spared(async ({ sim, stack }) => {
      const { vpcId, subnetIds } = stack.deployment;
      await (await handDriven(sim.deploy({ name: 'second', vpcId, subnetIds }), 'run-1')).nodes();
    }));

  it("the user's reservation, AMI and file systems, and GuardDuty's endpoint", () =>
    spared(({ aws }) => {
      aws.addReservation({ instanceType: 'p4d.24xlarge', zone: 'us-east-1a', count: 2 });
      aws.addImage();
      for (const type of ['fsx', 'efs']) aws.addFileSystem(type);
      aws.plantGuardDuty(aws.network.vpcId);
    }));

  it("a cluster with the run's very name but not its tags, and all that links to it", async () => {
    const { sim, stack, aws } = account();
    aws.plantCluster(nameOf(stack, 'run-1'));
    sim.baseline();
    const run = await handDriven(stack, 'run-1');
    await expect(run.cluster()).rejects.toThrow("is not this run's");
    await expectEmptied({ sim, run });
  });

  it.each(['DescribeCluster', 'ListObjectsV2'])(
    'a cluster whose owner it cannot learn, without %s',
    async (operation) => {
      const { sim, stack, aws } = account();
      aws.plantCluster(nameOf(stack, 'run-1'));
      sim.baseline();
      const run = await handDriven(stack, 'run-1');
      deny(sim, operation);
      expect((await run.tearDown({ minutes: 8 })).status).toBe('remaining');
      expect(sim.missing()).toEqual([]);
    },
  );

  it('what the cluster only shares', async () => {
    const { sim, aws, run } = await running();
    const volume = aws.plantVolume(run.name);
    aws.state.volumes.get(volume).tags = { [`kubernetes.io/cluster/${run.name}`]: 'shared' };
    expect(await run.tearDown()).toEqual(CLEAN);
    expect(sim.leftovers().map(({ id }) => id)).toEqual([volume]);
  });

  it("a user's interface in the run's security group, and says that it holds the group", async () => {
    const { sim, aws, run } = await running();
    const group = aws.state.clusters.get(run.name).groupId;
    const { id } = addInterface(aws.state, { subnetId: aws.network.subnetIds[0], groups: [group] });
    const { leftovers } = await run.tearDown({ minutes: 14 });
    expect(leftovers).toEqual([{ type: 'security group', id: group, detail: `it is held by ${id}` }]);
    expect(sim.leftovers().map((left) => left.id)).toEqual([id, group]);
  });
});

describe('field failure 4', () => {
  it('a leak is announced, and a later sweep removes it', async () => {
    const { sim, stack } = account();
    deny(sim, 'DeleteLaunchTemplate');
    stack.sweeps = false;
    const record = await stack.run(config(experiment('g6.xlarge')));
    expect([record.trials[0].status, record.teardown.status]).toEqual(['succeeded', 'leaked']);
    expect(JSON.stringify(sim.sns.messages)).toContain(record.teardown.leftovers[0].id);
    sim.cloud.fault = undefined;
    await sim.clock.sleep(20 * MINUTE);
    stack.sweep();
    await sim.settle();
    expectClean(sim, stack.record(record.id));
  });

  it("the runs that still own anything are found by listing, and no other deployment's", async () => {
    const { sim, stack, run } = await running();
    await (await handDriven(sim.deploy({ name: 'second' }), 'run-2')).cluster();
    const owners = () => taggedRunIds(stack.world('sweep'));
    expect(await owners()).toEqual(['run-1']);
    deny(sim, 'DeletePlacementGroup');
    await run.tearDown({ minutes: 14 });
    expect(await owners()).toEqual(['run-1']);
    sim.cloud.fault = undefined;
    await run.tearDown();
    expect(await owners()).toEqual([]);
  });
});
