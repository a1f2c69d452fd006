import { expect, it } from 'vitest';
import { account, awsError, callsOf, config, expectClean, experiment, gpus, MINUTE, succeed } from './eks-runs.ts';

const twoPools = config([
  experiment('g5.xlarge'),
  experiment('g6.xlarge', { name: 'b', command: 'sleep 600; echo score 1' }),
]);
const isPoolRequest = ({ operation, input }, type) =>
  operation === 'CreateNodegroup' && input.nodegroupName.includes(type);

function expectOnlyFirstPoolFailed(sim, record, reason) {
  expect(record.trials).toMatchObject([
    { instanceType: 'g5.xlarge', status: 'failed', reason: expect.stringMatching(reason) },
    { instanceType: 'g6.xlarge', status: 'succeeded' },
  ]);
  expect(record.status).toBe('failed');
  expect(record.cost.items.filter(({ what, usd }) => what.includes('g5') && usd > 0)).toEqual([]);
  expectClean(sim, record);
}

it("a launch that fails until IAM knows the group's new instance profile is left to Auto Scaling's retry", async () => {
  const { sim, stack, aws } = account();
  const message = 'Authentication Failure. Launching EC2 instance failed.';
  aws.refuseLaunches('g6.xlarge', { message, times: 2 });
  await succeed({ sim, stack }, config(experiment('g6.xlarge')));
  expect(sim.cloud.calls.filter((call) => isPoolRequest(call, 'g6'))).toHaveLength(1);
});

it.each([
  ['Failed', 'You are not authorized to perform this operation. Launching EC2 instance failed.'],
  ['Cancelled', 'Termination Reason: Client.InternalError: Client error on launch'],
])('launches that go on ending as %s fail their own trials, and other pools go on', async (status, message) => {
  const { sim, stack, aws } = account();
  aws.refuseLaunches('g5.xlarge', { status, message });
  const record = await stack.run(twoPools);
  expectOnlyFirstPoolFailed(sim, record, `1 x g5.xlarge cannot be launched in us-east-1a: ${message}`);
  expect(sim.cloud.calls.filter((call) => isPoolRequest(call, 'g5'))).toHaveLength(1);
});

it('a node group that EKS will not take fails its own trials, and other pools go on', async () => {
  const { sim, stack } = account();
  const refusal = () => awsError('InvalidRequestException', 'You are not authorized to launch instances');
  sim.cloud.fault = (call) => (isPoolRequest(call, 'g5') ? refusal() : undefined);
  expectOnlyFirstPoolFailed(sim, await stack.run(twoPools), /cannot be launched.*not authorized/);
});

it('a node group is asked for again while EKS cannot see its new template', async () => {
  const { sim, stack } = account();
  const firstAskedAt = () => sim.cloud.calls.find((call) => isPoolRequest(call, 'g6'))?.at ?? sim.clock.now();
  sim.cloud.fault = (call) =>
    isPoolRequest(call, 'g6') && sim.clock.now() < firstAskedAt() + 0.75 * MINUTE
      ? awsError('InvalidParameterException', 'Launch template could not be found')
      : undefined;
  await succeed({ sim, stack }, config(experiment('g6.xlarge')));
  expect(gpus(sim).map(({ zone }) => zone)).toEqual(['us-east-1a']);
});

it('node groups wait for an update of the cluster to end', async () => {
  const { sim, stack, aws } = account();
  sim.cloud.fault = ({ operation, input }) => {
    if (operation === 'CreatePodIdentityAssociation') aws.updateCluster(input.clusterName, 600);
  };
  await succeed({ sim, stack }, config(experiment('g6.xlarge')));
  expect(callsOf(sim, 'CreateNodegroup').filter(({ error }) => error).length).toBeGreaterThan(10);
});

it('a control plane is asked for again in the zones that EKS names', async () => {
  const { sim, stack } = account();
  const [full, ...others] = stack.deployment.subnetIds;
  const validZones = ['us-east-1b', 'us-east-1c', 'us-east-1d'];
  sim.cloud.fault = ({ operation, input }) =>
    operation === 'CreateCluster' && input.resourcesVpcConfig.subnetIds.includes(full)
      ? Object.assign(awsError('UnsupportedAvailabilityZoneException'), { validZones })
      : undefined;
  await succeed({ sim, stack }, config(experiment('g6.xlarge')));
  expect(callsOf(sim, 'CreateCluster').at(-1).input.resourcesVpcConfig.subnetIds).toEqual(others);
});

it.each([
  [2, 'succeeded', null],
  [60, 'failed', expect.stringContaining('ENOTFOUND')],
])('a cluster that is ACTIVE %d minutes before its name resolves: the run has %s', async (minutes, status, reason) => {
  const { sim, stack, aws } = account();
  sim.s3.put('datasets', 'data/shard', { size: 1024 });
  let resolvesAt = 0;
  aws.on('cluster-active', () => {
    resolvesAt = sim.clock.now() + minutes * MINUTE;
  });
  sim.cloud.fault = ({ service }) =>
    service === 'Kubernetes' && sim.clock.now() < resolvesAt ? new Error('getaddrinfo ENOTFOUND') : undefined;
  const storage = { data: { type: 's3', dataset: 's3://datasets/data/' } };
  const record = await stack.run(config(experiment('g6.xlarge'), { storage }));
  expect(record).toMatchObject({ status, reason });
  expectClean(sim, record);
});

it('with few Lambdas, a launch that waits for its nodes lets go of its Lambda in between', async () => {
  const { sim, stack } = account({ lambdaConcurrency: 10 });
  const turns = [];
  sim.machines.onTask = (step, { pool }) =>
    void (step === 'launch-job' && pool.includes('g6') && turns.push(sim.clock.now()));
  await succeed({ sim, stack }, twoPools);
  const longest = Math.max(...turns.slice(1).map((at, index) => at - turns[index]));
  expect(longest).toBeGreaterThanOrEqual(MINUTE + 10_000);
});
