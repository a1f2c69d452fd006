import { describe, expect, it } from 'vitest';
import { chooseCluster } from '../../lib/targets/eks/cluster/choose.ts';
import { sweepWarmClusters } from '../../lib/targets/eks/sweep-warm-clusters.ts';
import { taggedRunIds } from '../../lib/targets/eks/tagged-run-ids.ts';
import { account, callsOf, config, duringTrial, expectClean, experiment, gpus, MINUTE } from './eks-runs.ts';
import { handDriven } from './eks-target.ts';

const warm = (more, cluster) =>
  config(experiment('g6.12xlarge', { replicas: 2, efa: false, ...more }), { cluster: { keepWarm: '2h', ...cluster } });
const count = (sim, type) => sim.leftovers().filter((resource) => resource.type === type).length;
const leases = (sim) => sim.s3.keys('eksbench-results', 'leases/clusters/');
const firstTrialMs = (record) => Date.parse(record.trials[0].startedAt) - Date.parse(record.startedAt);

describe('through the state machine', () => {
  it('keeps only the control plane and the system node, hands them on, and deletes them at expiry', async () => {
    const { sim, stack, aws } = account();
    sim.secrets.set('eksbench/token', 'planted-secret-value');
    const wanted = { ...warm({ secrets: ['TOKEN'] }), secrets: { TOKEN: { secretsManager: 'eksbench/token' } } };
    const first = await stack.run(wanted);
    expect([first.status, first.teardown.status]).toEqual(['succeeded', 'kept-warm']);
    const kept = ['cluster', 'nodegroup', 'instance', 'volume', 'pod-identity-association', 'placement-group'];
    expect(kept.map((type) => count(sim, type))).toEqual([1, 1, 1, 1, 0, 0]);
    const objects = JSON.stringify(sim.kubernetes().store.all());
    expect(objects).toContain('DaemonSet');
    expect(objects).not.toContain(first.id);
    expect(objects).not.toContain('"Secret"');

    let interfaces = [];
    duringTrial(sim, () => {
      const ids = gpus(sim).map(({ id }) => id);
      interfaces = sim.leftovers().filter(({ tags }) => ids.includes(tags['node.k8s.amazonaws.com/instance_id']));
    });
    const second = await stack.run(wanted);
    expect([second.status, second.teardown.status, callsOf(sim, 'CreateCluster').length]).toEqual([
      'succeeded',
      'kept-warm',
      1,
    ]);
    expect(interfaces.map(({ tags }) => tags['eksbench.dev/run'])).toEqual([second.id, second.id]);
    expect(firstTrialMs(second)).toBeLessThan(firstTrialMs(first) / 2);

    await sim.clock.sleep(100 * MINUTE);
    expect(count(sim, 'cluster')).toBe(1);
    await sim.clock.sleep(50 * MINUTE);
    await sim.settle();
    expect([sim.leftovers(), leases(sim), sim.failures()]).toEqual([[], [], []]);
    expect(stack.records().map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
    expect(first.cost.usd + second.cost.usd).toBeGreaterThan(aws.bill().usd);
  });

  it('deletes a claimed cluster when the run fails', async () => {
    const { sim, stack } = account();
    await stack.run(warm());
    const failed = await stack.run(warm({ command: 'exit 1' }));
    expect([failed.status, callsOf(sim, 'CreateCluster').length, leases(sim)]).toEqual(['failed', 1, []]);
    expectClean(sim, failed);
  });

  it("does not keep a cluster without proof that the run's objects are gone", async () => {
    const { sim, stack } = account();
    sim.cloud.fault = ({ caller, service }) =>
      caller.name === 'clear-cluster' && service === 'Kubernetes' ? 'error' : undefined;
    const record = await stack.run(warm());
    expect(record.status).toBe('succeeded');
    expectClean(sim, record);
  });

  it('keeps a cluster only for as long as the cap allows', async () => {
    const { sim, stack, aws } = account();
    const record = await stack.run({ ...warm({}, { keepWarm: '20h' }), limits: { maxCost: 2.5 } });
    expect(record.teardown.status).toBe('kept-warm');
    await sim.clock.sleep(8 * 60 * MINUTE);
    expect(sim.leftovers()).toEqual([]);
    expect(aws.bill().usd).toBeGreaterThan(2);
    expect(aws.bill().usd).toBeLessThan(2.5);
  });
});

describe('the lease', () => {
  async function parked() {
    const made = account();
    const first = await (await handDriven(made.stack, 'run-1', warm())).nodes();
    await first.cleared(60);
    expect(await first.tearDown({ succeeded: true })).toEqual({ status: 'kept-warm' });
    return { ...made, first, sweep: (all = false) => sweepWarmClusters(made.stack.world('sweep'), { all }) };
  }
  const choose = (run) => chooseCluster(run.as('create-cluster'));

  it('goes to one of two runs that claim at once', async () => {
    const { stack } = await parked();
    const runs = [await handDriven(stack, 'run-2', warm()), await handDriven(stack, 'run-3', warm())];
    const choices = await Promise.all(runs.map(choose));
    expect(choices.map(({ claimed }) => claimed).sort()).toEqual([false, true]);
    expect(choices[0].name).not.toBe(choices[1].name);
  });

  it('survives a lost reply to the claim', async () => {
    const { sim, stack, first } = await parked();
    sim.cloud.fault = ({ operation, input, attempt }) =>
      operation === 'PutObject' && input.Key.startsWith('leases/') && attempt === 1 ? 'lose-reply' : undefined;
    expect(await choose(await handDriven(stack, 'run-2', warm()))).toMatchObject({ name: first.name, claimed: true });
  });

  it.each([
    ['another version', warm({}, { version: '1.34' })],
    ['other add-ons', warm({ kind: 'pytorchjob' })],
    ['no keepWarm', warm({}, { keepWarm: undefined })],
  ])('is not offered to a run with %s', async (_, wanted) => {
    const { stack } = await parked();
    expect((await choose(await handDriven(stack, 'run-2', wanted))).claimed).toBe(false);
  });

  it("keeps the earlier run's late teardowns off a free cluster, and off the next run's", async () => {
    const { sim, stack, first } = await parked();
    sim.baseline();
    expect(await first.tearDown()).toEqual({ status: 'kept-warm' });
    expect(await taggedRunIds(stack.world('sweep'))).toEqual([]);
    await (await handDriven(stack, 'run-2', warm())).nodes();
    expect(sim.missing()).toEqual([]);
    sim.baseline();
    expect(await first.tearDown()).toEqual({ status: 'clean' });
    expect(sim.missing()).toEqual([]);
    expect(await taggedRunIds(stack.world('sweep'))).toEqual(['run-2']);
  });

  it('lets a teardown find a cluster whose claim was never noted', async () => {
    const { sim, stack } = await parked();
    const second = await handDriven(stack, 'run-2', warm());
    sim.cloud.fault = ({ operation, input }) =>
      operation === 'PutObject' && input.Key.includes('cluster-choice') ? 'error' : undefined;
    await expect(choose(second)).rejects.toThrow();
    expect(await second.tearDown()).toEqual({ status: 'clean' });
    expect([sim.leftovers(), leases(sim)]).toEqual([[], []]);
  });

  it('lets either the sweep or a claim win, never both', async () => {
    const winners = new Set();
    for (const delay of [0, 300, 600, 900]) {
      const { sim, stack, first, sweep } = await parked();
      const second = await handDriven(stack, 'run-2', warm());
      const [{ claimed }] = await Promise.all([choose(second), sim.clock.sleep(delay).then(() => sweep(true))]);
      const lease = JSON.parse(sim.s3.text('eksbench-results', `leases/clusters/${first.name}`));
      const deleting = callsOf(sim, 'DeleteNodegroup').some(({ input }) => input.nodegroupName === 'system');
      expect([lease.state, deleting]).toEqual(claimed ? ['held', false] : ['expired', true]);
      winners.add(claimed);
    }
    expect(winners.size).toBe(2);
  });

  it('is not offered after it expires, even before the sweep has come', async () => {
    const { sim, stack } = await parked();
    await sim.clock.sleep(60 * MINUTE);
    expect((await choose(await handDriven(stack, 'run-2', warm()))).claimed).toBe(false);
  });

  it('is left by the sweep until it expires, unless the stack is being destroyed', async () => {
    const { sim, sweep } = await parked();
    sim.baseline();
    expect([await sweep(), sim.missing()]).toEqual([[], []]);
    for (let passes = 0; passes < 30 && (await sweep(true)).length > 0; passes++) await sim.clock.sleep(MINUTE);
    expect(sim.compute.inventory().filter(({ cluster, tags }) => cluster || tags['eksbench.dev/run'])).toEqual([]);
    expect(leases(sim)).toEqual([]);
  });

  it.each([
    ['a load balancer', (aws, name) => aws.plantLoadBalancer(name, 'network')],
    ['a volume', (aws, name) => aws.plantVolume(name)],
  ])('is never offered for a cluster that has made %s', async (_, plant) => {
    const { sim, stack, aws } = account();
    const run = await (await handDriven(stack, 'run-1', warm())).cluster();
    plant(aws, run.name);
    await run.cleared(60);
    expect(await run.tearDown({ succeeded: true })).toEqual({ status: 'clean' });
    expect([sim.leftovers(), leases(sim)]).toEqual([[], []]);
  });
});
