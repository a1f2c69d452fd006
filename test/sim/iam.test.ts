import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DEPLOYMENT_TAG } from '../../lib/runtime/deployment.ts';
import { clusterPrefix } from '../../lib/targets/eks/tags.ts';
import { fromContext } from '../infra/synth.ts';
import { config, experiment } from '../scenarios/configs.ts';
import { awsError } from './aws/errors.ts';
import { simulate } from './harness.ts';
import { allows, auditPermissions } from './iam.ts';
import { needsOf } from './iam-needs.ts';

const { template } = fromContext({ datasetBuckets: ['datasets'] });
const MINUTE = 60_000;

function audited(options) {
  const sim = simulate(options);
  const stack = sim.deploy();
  sim.s3.put('datasets', 'c4/shard-0', 'data');
  sim.secrets.set('eksbench/token', 'a long enough value');
  return { sim, stack, aws: sim.compute, audit: auditPermissions(sim, stack, template) };
}

const on = (instanceType, nodes, fields) =>
  experiment({ name: instanceType.split('.')[0], nodes: { instanceType, ...nodes }, ...fields });
const onEks = (experiments, fields) => config({ cluster: {}, experiments, limits: { maxCost: 5000 }, ...fields });
const succeed = async (stack, ...what) =>
  expect(await stack.run(...what)).toMatchObject({ status: 'succeeded', reason: null });
const whenGpusJoin = (aws, action) => aws.on('node-joined', (node) => node.gpus > 0 && action(node));
const dataset = 's3://datasets/c4/';

/** The cluster's group and each balancer's then name each other. */
function admitTheCluster({ state }, cluster) {
  const rule = { egress: false, protocol: '-1', group: state.clusters.get(cluster).groupId, createdAt: 0 };
  for (const group of state.securityGroups.all(({ tags }) => 'elbv2.k8s.aws/cluster' in tags)) group.rules.push(rule);
}

const SCENARIOS = {
  async 'no applied quota, and a node group that leaves its Auto Scaling group behind'({ sim, stack, aws }) {
    const unset = awsError('NoSuchResourceException', 'The account has no applied value');
    sim.cloud.fault = ({ operation, input }) =>
      operation === 'GetServiceQuota' && input.ServiceCode === 'eks' ? unset : undefined;
    whenGpusJoin(aws, ({ cluster }) => aws.state.nodeGroups.delete(`${cluster}/system`));
    await stack.run(config());
    expect(sim.leftovers()).toEqual([]);
  },

  async 'EFA, every storage, secrets, source and an image in ECR'({ sim, stack, aws }) {
    aws.addEcrImage('train', '1');
    const image = `${sim.account}.dkr.ecr.${sim.region}.amazonaws.com/train:1`;
    const matrix = { store: ['fsx', 'efs', 's3', 'theirs'], nodes: [1, 2] };
    const fields = {
      image,
      matrix,
      storage: '${{ matrix.store }}',
      replicas: '${{ matrix.nodes }}',
      secrets: ['TOKEN'],
    };
    const storage = Object.fromEntries(['fsx', 'efs', 's3'].map((type) => [type, { type, dataset }]));
    storage.theirs = { type: 'efs', existing: aws.addFileSystem('efs') };
    const secrets = { TOKEN: { secretsManager: 'eksbench/token' } };
    await succeed(stack, onEks([on('p5.48xlarge', {}, fields)], { storage, secrets, source: './code' }), {
      'code/a.py': '',
    });
  },

  async 'spot, a reservation, a custom AMI, and a zone short of capacity'({ stack, aws }) {
    const reservation = aws.addReservation({ instanceType: 'p4d.24xlarge', zone: 'us-east-1b', count: 1 });
    aws.setCapacity('g6.2xlarge', 'us-east-1a', 1);
    const pools = [
      on('g5.xlarge', { capacity: 'spot', ami: aws.addImage() }),
      on('p4d.24xlarge', { capacity: { reservation } }),
      on('g6.2xlarge', {}, { replicas: 2 }),
    ];
    await succeed(stack, onEks(pools));
  },

  async 'load balancers and volumes made in the cluster, then an abort'({ sim, stack, aws }) {
    whenGpusJoin(aws, ({ cluster }) => {
      for (const kind of ['classic', 'network', 'controller']) aws.plantLoadBalancer(cluster, kind);
      aws.plantVolume(cluster);
      admitTheCluster(aws, cluster);
      aws.services['CloudWatch Logs'].CreateLogGroup({ logGroupName: `/aws/eks/${cluster}/cluster` });
      sim.machines.stopsChildren = false;
      stack.executions()[0].end('ABORTED');
    });
    expect((await stack.run(config())).teardown.status).toBe('clean');
  },

  async 'a warm cluster that is claimed, then expires'({ sim, stack }) {
    const warm = config({
      cluster: { keepWarm: '1h', nodes: { instanceType: 'g6.2xlarge' } },
      storage: { s3: { type: 's3', dataset } },
    });
    await succeed(stack, warm);
    await succeed(stack, warm);
    await sim.clock.sleep(120 * MINUTE);
    await sim.settle();
    expect(sim.leftovers()).toEqual([]);
  },

  async 'a bad config, and a schedule that fires, changes and is removed'({ sim, stack }) {
    expect((await stack.run({ ...config(), colour: 'red' })).status).toBe('failed');
    for (const schedule of ['rate(2 hours)', 'rate(1 hour)']) {
      stack.drop('nightly.yaml', config({ schedule, limits: { maxCost: 50 } }));
      await sim.clock.sleep(MINUTE);
    }
    await sim.scheduler.fire(sim.scheduler.schedules(stack.deployment.scheduleGroup)[0]);
    stack.drop('nightly.yaml', 'no longer a config');
    await sim.settle();
    expect(stack.records().map(({ trigger }) => trigger)).toContain('schedule');
  },

  async 'the stack destroyed under a run'({ sim, stack, aws }) {
    aws.plantGuardDuty(stack.deployment.vpcId);
    stack.drop('nightly.yaml', config({ schedule: 'cron(0 1 * * ? *)', limits: { maxCost: 50 } }));
    stack.drop('now.yaml', config({ experiments: [experiment({ command: 'sleep 3600' })] }));
    await sim.clock.sleep(20 * MINUTE);
    await stack.destroy({ OwnVpcId: stack.deployment.vpcId });
    expect(sim.leftovers()).toEqual([]);
  },
};

describe('every call is allowed by the role that makes it', () => {
  const seen = new Set();

  test.each(Object.keys(SCENARIOS))('%s', async (name) => {
    const account = audited();
    await SCENARIOS[name](account);
    expect(await account.audit.denied()).toEqual([]);
    for (const { operation } of account.audit.asked()) seen.add(operation);
  });

  test('and one that is not is reported', async () => {
    const { sim, stack, audit } = audited();
    await sim.cloud.dispatch(stack.caller('plan'), 'EC2', 'DescribeVolumes', {});
    expect(await audit.denied()).toEqual(['plan: ec2:DescribeVolumes on *, for DescribeVolumes']);
  });

  test('and the scenarios make every call of the eks target and the triggers', () => {
    const sources = ['targets/eks', 'triggers', 'steps'].flatMap((name) => {
      const folder = new URL(`../../lib/${name}/`, import.meta.url);
      const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.ts'));
      return files.map((file) => readFileSync(new URL(file, folder), 'utf8'));
    });
    const imports = sources.flatMap((source) => source.match(/import \{[^}]*\} from '@aws-sdk\/client-/g) ?? []).join();
    const operations = [...imports.matchAll(/(?<!as )\b(?:(\w+)Command|paginate(\w+))\b/g)].map(([, a, b]) => a ?? b);
    expect([...new Set(operations)].filter((operation) => !seen.has(operation)).sort()).toEqual([]);
  });
});

describe('no function can', async () => {
  const { sim, stack, aws, audit } = audited();
  const oneOfEachRole = [
    ...new Map(Object.entries(audit.resources.functions).map(([name, { Role }]) => [Role, name])).values(),
  ];

  /** The functions, one for each role, that IAM would let make a call. */
  async function ableTo(service, operation, input) {
    const [need] = needsOf(aws.state, service, operation, input);
    const able = [];
    for (const name of oneOfEachRole) if (await audit.permits(name, need)) able.push(name);
    return able;
  }

  const ours = clusterPrefix(stack.deployment.id);
  const clusters = [
    ['an untagged cluster', aws.plantCluster('theirs')],
    ['an untagged cluster that is named like ours', aws.plantCluster(`${ours}theirs`)],
    [
      "another deployment's cluster",
      aws.plantCluster(`${clusterPrefix('other')}run`, { tags: { [DEPLOYMENT_TAG]: 'other' } }),
    ],
  ];

  test('(the control: teardown can delete a cluster of ours, and plan can read our secret)', async () => {
    const name = aws.plantCluster(`${ours}run`, { tags: { [DEPLOYMENT_TAG]: stack.deployment.id } });
    expect(await ableTo('EKS', 'DeleteCluster', { name })).toHaveLength(1);
    expect(await ableTo('Secrets Manager', 'GetSecretValue', { SecretId: 'eksbench/token' })).toContain('plan');
  });

  test.each(clusters)('delete %s', async (_, name) => {
    expect(await ableTo('EKS', 'DeleteCluster', { name })).toEqual([]);
  });

  test.each([clusters[0], clusters[2]])('tag %s as ours, or remove its parts', async (_, name) => {
    const tags = { [DEPLOYMENT_TAG]: stack.deployment.id };
    const calls = {
      cluster: () => ['EKS', 'TagResource', { resourceArn: aws.state.clusters.get(name).arn, tags }],
      nodegroup: () => ['EKS', 'DeleteNodegroup', { clusterName: name, nodegroupName: 'workers' }],
      instance: (id) => ['EC2', 'TerminateInstances', { InstanceIds: [id] }],
      volume: (VolumeId) => ['EC2', 'DeleteVolume', { VolumeId }],
      'launch-template': (LaunchTemplateId) => ['EC2', 'DeleteLaunchTemplate', { LaunchTemplateId }],
      'auto-scaling-group': (AutoScalingGroupName) => [
        'Auto Scaling',
        'UpdateAutoScalingGroup',
        { AutoScalingGroupName },
      ],
      'log-group': (logGroupName) => ['CloudWatch Logs', 'DeleteLogGroup', { logGroupName }],
      'security-group': (GroupId) => ['EC2', 'DeleteSecurityGroup', { GroupId }],
      'network-interface': (NetworkInterfaceId) => ['EC2', 'DeleteNetworkInterface', { NetworkInterfaceId }],
      'classic-load-balancer': (LoadBalancerName) => [
        'Elastic Load Balancing',
        'DeleteLoadBalancer',
        { LoadBalancerName },
      ],
      'load-balancer': (LoadBalancerArn) => ['Elastic Load Balancing v2', 'DeleteLoadBalancer', { LoadBalancerArn }],
    };
    const exposed = new Set();
    for (const { type, id } of aws.inventory().filter(({ cluster, type }) => cluster === name && calls[type])) {
      if ((await ableTo(...calls[type](id))).length)
        exposed.add(aws.state.securityGroups.get(id)?.name.slice(0, 7) ?? type);
    }
    // A Service's parts name their cluster only in a tag's key, which IAM cannot match by prefix. The fault suite covers them.
    expect([...exposed]).toEqual(['classic-load-balancer', 'load-balancer', 'k8s-elb']);
  });

  test.each(['fsx', 'efs'])("delete a user's %s file system", async (type) => {
    const service = { fsx: 'FSx', efs: 'EFS' }[type];
    expect(await ableTo(service, 'DeleteFileSystem', { FileSystemId: aws.addFileSystem(type) })).toEqual([]);
  });

  test.each(['production/db', 'eksbench', 'eksbench-other/token', 'team/eksbench/token'])(
    'read the secret %s',
    async (SecretId) => {
      expect(await ableTo('Secrets Manager', 'GetSecretValue', { SecretId })).toEqual([]);
    },
  );

  test.each([
    ['write to the drop zone', 'PutObject', stack.deployment.bucket, 'configs/a.yaml'],
    ['read a bucket that the deployment does not name', 'GetObject', 'payroll', 'a'],
    ['delete from a dataset', 'DeleteObject', 'datasets', 'c4/shard-0'],
  ])('%s', async (_, operation, Bucket, Key) => {
    expect(await ableTo('S3', operation, { Bucket, Key })).toEqual([]);
  });

  test('write to a dataset, but for the one that FSx requires it of', async () => {
    expect(await ableTo('S3', 'PutObject', { Bucket: 'datasets', Key: 'c4/shard-0' })).toEqual(['create-storage']);
  });

  test('pass a role that the stack did not make', async () => {
    const need = { action: 'iam:PassRole', resource: `arn:aws:iam::${sim.account}:role/admin` };
    for (const name of oneOfEachRole) expect(await audit.permits(name, need)).toBe(false);
  });
});

test("a job's pods can read their dataset and write their own output, and nothing more", async () => {
  const { sim, stack, audit } = audited();
  const { id, trials } = await stack.run(config({ storage: { data: { type: 's3', dataset } } }));
  const { roleArn, policy } = sim.cloud.calls.find(
    ({ operation }) => operation === 'CreatePodIdentityAssociation',
  ).input;
  const session = `arn:aws:sts::${sim.account}:assumed-role/${roleArn.split('/').at(-1)}/pod`;
  const can = (action, path) =>
    allows(
      audit.resources.policiesOf(roleArn),
      session,
      { action: `s3:${action}`, resource: `arn:aws:s3:::${path}` },
      JSON.parse(policy),
    );
  const runs = `${stack.deployment.bucket}/runs`;
  expect({
    dataset: await can('GetObject', 'datasets/c4/shard-0'),
    output: await can('PutObject', `${runs}/${id}/trials/${trials[0].id}/output/a`),
    otherDataset: await can('GetObject', 'datasets/private/a'),
    changeDataset: await can('PutObject', 'datasets/c4/shard-0'),
    otherOutput: await can('PutObject', `${runs}/other/trials/0/output/a`),
    record: await can('PutObject', `${runs}/${id}/run.json`),
  }).toEqual({
    dataset: true,
    output: true,
    otherDataset: false,
    changeDataset: false,
    otherOutput: false,
    record: false,
  });
});

test('each state machine may call what its definition names', async () => {
  const { resources } = audited().audit;
  for (const { RoleArn, DefinitionString } of resources.all('StepFunctions::StateMachine')) {
    const named = [
      ...DefinitionString.matchAll(
        /"(FunctionName|StateMachineArn|Resource)":"(arn:aws:(?:lambda|states):[^:"][^"]*)"/g,
      ),
    ];
    expect(named).not.toEqual([]);
    for (const [, field, resource] of named) {
      const action = field === 'StateMachineArn' ? 'states:StartExecution' : 'lambda:InvokeFunction';
      expect(await allows(resources.policiesOf(RoleArn), RoleArn, { action, resource }), resource).toBe(true);
    }
  }
});
