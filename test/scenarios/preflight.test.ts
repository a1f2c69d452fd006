import { describe, expect, it } from 'vitest';
import { account, awsError, callsOf, config, experiment, gpus, MINUTE, succeed } from './eks-runs.ts';

const ECR = '111122223333.dkr.ecr.us-east-1.amazonaws.com';
const having = (record, wanted) =>
  Object.fromEntries(record.checks.filter(({ status }) => status === wanted).map(({ name, detail }) => [name, detail]));

async function refusal({ sim, stack }, wanted) {
  sim.baseline();
  const record = await stack.run(wanted);
  expect(record).toMatchObject({ status: 'failed', refused: true });
  expect(sim.cloud.calls.filter(({ operation }) => operation.startsWith('Create'))).toEqual([]);
  return having(record, 'failed');
}

it('reports every problem at once, field failure 12 (no quota) among them, and creates nothing', async () => {
  const { sim, stack, aws } = account();
  aws.setQuota('L-417A185B', 0);
  aws.setOfferings('g6.xlarge', ['us-east-1c']);
  aws.addEcrImage('train', 'v1');
  const reservation = aws.addReservation({ instanceType: 'g5.xlarge', zone: 'us-east-1a', count: 1 });
  const experiments = [
    experiment('p5.48xlarge', { image: `${ECR}/train:v2`, secrets: ['TOKEN'] }),
    experiment('g6.xlarge', { name: 'b', image: `${ECR}/train:v1`, nodes: { zones: ['us-east-1a'] } }),
    experiment('g5.2xlarge', {
      name: 'c',
      replicas: 2,
      nodes: { capacity: { reservation }, ami: aws.addImage({ arch: 'arm64' }) },
    }),
  ];
  const more = {
    cluster: { version: '1.20' },
    secrets: { TOKEN: { secretsManager: 'eksbench/absent' } },
    storage: { data: { type: 's3', dataset: 's3://datasets/absent/' } },
  };
  expect(await refusal({ sim, stack }, config(experiments, more))).toEqual({
    'Kubernetes version': expect.stringMatching(/is 1.20, but EKS supports 1.3/),
    'quota for on-demand P instances': expect.stringMatching(/192 vCPUs.*quota is 0.*L-417A185B/),
    'zones of pool g6-xlarge': expect.stringMatching(/not offered in us-east-1a; it is in us-east-1c/),
    'reservation of pool g5-2xlarge': expect.stringMatching(
      /is for g5.xlarge, not g5.2xlarge; it has 1 instances free, and 2/,
    ),
    'AMI of pool g5-2xlarge': expect.stringMatching(/is arm64, but g5.2xlarge is x86_64/),
    [`image ${ECR}/train:v2`]: expect.stringContaining('is not in ECR'),
    secrets: expect.stringContaining('eksbench/absent'),
    'storage data': expect.stringContaining('holds no files'),
  });
});

it('field failure 4: refuses a run when the region has its limit of clusters', async () => {
  const { sim, stack, aws } = account();
  aws.plantCluster('theirs');
  aws.setQuota('L-1194D53C', 1);
  expect(await refusal({ sim, stack }, config(experiment('g6.xlarge')))).toEqual({
    'quota for clusters': expect.stringContaining('1 of the 1 clusters'),
  });
});

it('refuses a pool that is larger than a node group may be', async () => {
  expect(await refusal(account(), config(experiment('c7i.large', { nodes: { count: 451 } })))).toEqual({
    'quota for nodes in a pool': expect.stringMatching(/451 nodes, and the quota is 450.*L-BD136A63/),
  });
});

it.each(['0123456789abcdef0', '0123456789abcde'])(
  'refuses an AMI and a reservation that %s does not name',
  async (id) => {
    const nodes = { ami: `ami-${id}`, capacity: { reservation: `cr-${id}` } };
    expect(await refusal(account(), config(experiment('g6.xlarge', { nodes })))).toEqual({
      'AMI of pool g6-xlarge': expect.stringContaining(`ami-${id} does not exist`),
      'reservation of pool g6-xlarge': expect.stringContaining(`cr-${id} does not exist`),
    });
  },
);

describe('spot P', () => {
  const spot = (...types) =>
    config(types.map((type, index) => experiment(type, { name: `e${index}`, nodes: { capacity: 'spot' } })));
  const quotas = (oneSpotP, general, p5) => {
    const made = account({ oneSpotP });
    made.aws.setQuota('L-7212CCBC', general);
    made.aws.setQuota('L-C4BD4855', p5);
    return made;
  };

  it.each([
    ['p4d.24xlarge', false, 0, 192, 'L-7212CCBC'],
    ['p4d.24xlarge', true, 0, 192, 'L-7212CCBC'],
    ['p5.48xlarge', false, 192, 0, 'L-C4BD4855'],
    ['p5.48xlarge', true, 0, 0, 'L-7212CCBC'],
  ])('%s is refused (one quota: %s) with %i vCPUs and %i for P5', async (type, oneSpotP, general, p5, code) => {
    const failed = await refusal(quotas(oneSpotP, general, p5), spot(type));
    expect(Object.values(failed)).toEqual([expect.stringContaining(`quota is 0: ask Service Quotas to raise ${code}`)]);
  });

  it.each([
    ['run together under their own quotas', false, 96, 192, true],
    ['take turns under one quota for all of P', true, 192, 0, false],
  ])('p4d and p5 %s', async (_, oneSpotP, general, p5, together) => {
    const made = quotas(oneSpotP, general, p5);
    await succeed(made, spot('p4d.24xlarge', 'p5.48xlarge'));
    const [first, second] = gpus(made.sim);
    expect([second.launchedAt < first.endedAt, callsOf(made.sim, 'CreateNodegroup').length]).toEqual([together, 3]);
  });

  it('is not judged by a guess when the quota for P5 cannot be read', async () => {
    const { sim, stack } = quotas(false, 0, 192);
    sim.cloud.fault = ({ input }) => (input?.QuotaCode === 'L-C4BD4855' ? 'error' : undefined);
    const record = await stack.run(spot('p5.48xlarge'));
    expect([record.status, Object.keys(having(record, 'not-made'))]).toEqual(['succeeded', ['quotas for spot P']]);
  });
});

it.each([
  ['starts tomorrow', { startsAt: 24 * 60, endsAt: 48 * 60 }, /is scheduled for/],
  ['EKS will empty before a trial can run', { startsAt: -60, endsAt: 45 }, /is usable only until/],
])('refuses a block that %s', async (_, { startsAt, endsAt }, message) => {
  const { sim, stack, aws } = account();
  const times = { startsAt: sim.clock.now() + startsAt * MINUTE, endsAt: sim.clock.now() + endsAt * MINUTE };
  const block = aws.addReservation({
    instanceType: 'p5.48xlarge',
    zone: 'us-east-1a',
    count: 1,
    block: true,
    ...times,
  });
  const failed = await refusal({ sim, stack }, config(experiment('p5.48xlarge', { nodes: { capacity: { block } } })));
  expect(Object.values(failed)).toEqual([expect.stringMatching(message)]);
});

it('goes on when checks cannot be made, and says which', async () => {
  const { sim, stack } = account();
  const denied = [
    'GetServiceQuota',
    'GetProducts',
    'DescribeClusterVersions',
    'DescribeInstanceTypes',
    'DescribeImages',
  ];
  sim.cloud.fault = ({ operation }) => (denied.includes(operation) ? awsError('AccessDeniedException') : undefined);
  const record = await stack.run(config(experiment('g6.xlarge', { image: `${ECR}/train:v1` })));
  expect(record.status).toBe('succeeded');
  expect(Object.keys(having(record, 'not-made'))).toEqual(
    expect.arrayContaining([
      'Kubernetes version',
      'price of g6.xlarge',
      'quota for on-demand G and VT instances',
      `image ${ECR}/train:v1`,
    ]),
  );
  expect(record.cost.items.find(({ what }) => what === 'g6.xlarge').price.source).toBe('catalogue');
});

const NEW_TYPE = ['g9.12xlarge', 48, 192, 'Z1', 2, 1, 1, 0, 7.5];

it('runs a type that the catalogue lacks, on what EC2 says of it', async () => {
  const { sim, stack, aws } = account({ pageSize: 1 });
  aws.addInstanceType(NEW_TYPE);
  const record = await succeed({ sim, stack }, config(experiment('g9.12xlarge', { replicas: 2 })));
  expect(record.trials).toMatchObject([{ nodeCount: 2, gpus: 4 }]);
  expect(callsOf(sim, 'CreateCluster')[0].input.version).toBe(record.environment.kubernetes);
});

it.each([
  ['has no price', {}, undefined, /no known price/],
  ['is too small for the job', { gpus: 4 }, 7.5, /GPUs/],
])('refuses such a type if it %s', async (_, more, price, message) => {
  const { sim, stack, aws } = account();
  aws.addInstanceType(NEW_TYPE);
  aws.setPrice('g9.12xlarge', price);
  const failed = await refusal({ sim, stack }, config(experiment('g9.12xlarge', more)));
  expect(Object.values(failed)).toEqual([expect.stringMatching(message)]);
});

it('refuses a type that does not exist', async () => {
  const failed = await refusal(account(), config(experiment('g6.3xlarge')));
  expect(failed['instance type g6.3xlarge']).toBe('us-east-1 has no instance type g6.3xlarge');
});

describe('with two subnets in one zone', () => {
  function twinned(zones) {
    const made = account();
    const subnetIds = made.stack.deployment.subnetIds.slice(0, zones);
    const twin = made.aws.state.subnets.add({ ...made.aws.state.subnets.get(subnetIds[0]), id: 'subnet-0twin' });
    made.stack.configure({ subnetIds: [...subnetIds, twin.id] });
    return made;
  }

  it('refuses a deployment that has no other zone', async () => {
    expect(await refusal(twinned(1), config(experiment('g6.xlarge')))).toEqual({
      subnets: expect.stringContaining('the deployment has 1'),
    });
  });

  it('gives EFS one mount target there', async () => {
    const made = twinned(2);
    await succeed(made, config(experiment('g6.xlarge'), { storage: { data: { type: 'efs' } } }));
    expect(callsOf(made.sim, 'CreateMountTarget')).toHaveLength(2);
  });
});

function denyInPlan(sim, ...operations) {
  sim.cloud.fault = ({ operation, caller }) =>
    caller.name === 'plan' && operations.includes(operation) ? awsError('AccessDeniedException') : undefined;
}

it('without the subnets, says so and finds the zones at launch', async () => {
  const { sim, stack, aws } = account();
  aws.setCapacity('g6.xlarge', 'us-east-1a', 0);
  denyInPlan(sim, 'DescribeSubnets');
  const record = await stack.run(config(experiment('g6.xlarge')));
  expect(Object.keys(having(record, 'not-made'))).toEqual(['subnets']);
  expect(record.trials).toMatchObject([{ status: 'succeeded', environment: { zone: 'us-east-1b' } }]);
});

it("without the subnets, never runs a pool outside its file system's zone", async () => {
  const { sim, stack, aws } = account();
  aws.setCapacity('g6.xlarge', 'us-east-1a', 0);
  sim.s3.put('datasets', 'data/shard', { size: 1024 });
  denyInPlan(sim, 'DescribeSubnets');
  const storage = { data: { type: 'fsx', dataset: 's3://datasets/data/' } };
  const record = await stack.run(config(experiment('g6.xlarge'), { storage, limits: { waitForCapacity: '3m' } }));
  expect(record.trials).toMatchObject([{ status: 'no-capacity' }]);
  const lustre = callsOf(sim, 'CreateFileSystem')[0].input.SubnetIds;
  const pools = callsOf(sim, 'CreateNodegroup').filter(({ input }) => input.nodegroupName !== 'system');
  expect(new Set(pools.flatMap(({ input }) => input.subnets))).toEqual(new Set(lustre));
});

it("without the reservation, finds the reservation's zone at launch", async () => {
  const { sim, stack, aws } = account();
  const reservation = aws.addReservation({ instanceType: 'g6.xlarge', zone: 'us-east-1c', count: 1 });
  denyInPlan(sim, 'DescribeCapacityReservations');
  const record = await stack.run(config(experiment('g6.xlarge', { nodes: { capacity: { reservation } } })));
  expect(record.trials).toMatchObject([{ status: 'succeeded', environment: { zone: 'us-east-1c' } }]);
  expect(callsOf(sim, 'CreateNodegroup')).toHaveLength(2);
});

it('goes on when the plan step is denied a secret that the run may read', async () => {
  const { sim, stack } = account();
  sim.secrets.set('eksbench/token', 'a-long-token');
  denyInPlan(sim, 'GetSecretValue');
  const secrets = { TOKEN: { secretsManager: 'eksbench/token' } };
  const record = await stack.run(config(experiment('g6.xlarge', { secrets: ['TOKEN'] }), { secrets }));
  expect([record.status, Object.keys(having(record, 'not-made'))]).toEqual(['succeeded', ['secrets']]);
});
