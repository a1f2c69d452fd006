import { describe, expect, it } from 'vitest';
import { sizeFileSystem } from '../../../../lib/plan/file-systems.ts';
import { STAGING_LABEL } from '../../../../lib/targets/eks/storage/staging-job.ts';
import { awsError } from '../../../sim/aws/errors.ts';
import { simulate } from '../../../sim/harness.ts';

const GIB = 2 ** 30;
const dataset = 's3://datasets/c4';

function account(options) {
  const sim = simulate(options);
  const stack = sim.deploy();
  for (const key of ['c4/a', 'c4/en/b', 'c4/en/c', 'c4-old/d']) sim.s3.put('datasets', key, { size: 1000 });
  sim.s3.put('datasets', 'c4/en/', '');
  const calls = (service, operation) =>
    sim.cloud.calls.filter((call) => call.service === service && call.operation === operation);
  const gpus = () => sim.compute.instances().filter(({ gpu }) => gpu);
  const onStaging = (behaviour) =>
    sim.workloads.script((pod) => (pod.metadata.labels[STAGING_LABEL] ? behaviour : undefined));
  const mounts = [];
  sim.workloads.script((pod, { command }) => {
    const claim = pod.spec.volumes?.find((volume) => volume.persistentVolumeClaim)?.persistentVolumeClaim.claimName;
    const volume = sim
      .kubernetes()
      .store.all('PersistentVolume')
      .find(({ spec }) => spec.claimRef.name === claim);
    if (volume)
      mounts.push({ staging: STAGING_LABEL in pod.metadata.labels, script: command.at(-1), volume: volume.spec });
  });
  return { sim, stack, calls, gpus, onStaging, mounts };
}

/** Every storage against every instance type. */
const config = (storage, types = ['g6.xlarge']) => ({
  name: 'io',
  cluster: {},
  storage,
  experiments: [
    {
      name: 'read',
      image: 'busybox',
      command: 'sleep 60',
      storage: '${{ matrix.store }}',
      nodes: { instanceType: '${{ matrix.type }}' },
      matrix: { store: Object.keys(storage), type: types },
    },
  ],
});

describe('a run with storage', () => {
  it('compares FSx, EFS and S3 on the same nodes, which start only once the data is staged', async () => {
    const { sim, stack, calls, gpus, mounts } = account({ pageSize: 2 });
    sim.workloads.datasetSeconds = 900;
    const record = await stack.run(
      config({ lustre: { type: 'fsx', dataset }, nfs: { type: 'efs', dataset }, direct: { type: 's3', dataset } }),
    );

    expect(record).toMatchObject({ status: 'succeeded', reason: null, teardown: { status: 'clean' } });
    expect(record.checks.filter(({ status }) => status !== 'passed')).toEqual([]);
    expect(record.checks).toContainEqual(expect.objectContaining({ detail: `${dataset} holds 3 files, 3000 bytes` }));
    expect(mounts.filter(({ staging }) => !staging).map(({ volume }) => volume)).toMatchObject([
      { csi: { driver: 'fsx.csi.aws.com', volumeAttributes: { mountname: expect.stringMatching(/^\w+\/c4$/) } } },
      { csi: { driver: 'efs.csi.aws.com' } },
      { accessModes: ['ReadOnlyMany'], mountOptions: expect.arrayContaining(['prefix=c4/']) },
    ]);
    expect(gpus()).toHaveLength(1);

    const [lustre] = calls('FSx', 'CreateFileSystem');
    expect(lustre.at - calls('EKS', 'CreateCluster')[0].at).toBeLessThan(30_000);
    const staged = record.phases.find(({ name }) => name === 'stage-dataset');
    expect(Date.parse(staged.endedAt) - lustre.at).toBeGreaterThan((600 + 900) * 1000);
    expect(gpus()[0].launchedAt).toBeGreaterThanOrEqual(Date.parse(staged.endedAt));

    const onDataset = sim.cloud.calls.filter(({ service, input }) => service === 'S3' && input.Bucket === 'datasets');
    expect(new Set(onDataset.map(({ operation }) => operation))).toEqual(new Set(['ListObjectsV2', 'GetObject']));
    expect(lustre.input.LustreConfiguration).toEqual({ DeploymentType: 'SCRATCH_2', ImportPath: `${dataset}/` });
    expect(sim.leftovers()).toEqual([]);
  });

  it('field failure 14: reads every file on FSx before a trial does', async () => {
    const { stack, mounts } = account();
    await stack.run(config({ data: { type: 'fsx', dataset } }));
    expect(mounts.map(({ script }) => script)).toEqual([
      expect.stringMatching(/find \/data -type f .* head -c 1/),
      'sleep 60',
    ]);
  });

  it('sizes FSx from the dataset, and meters it as the account is billed', async () => {
    const { sim, stack, calls } = account();
    sim.s3.put('datasets', 'c4/big', { size: 1000 * GIB });
    const record = await stack.run(config({ data: { type: 'fsx', dataset } }));
    expect(calls('FSx', 'CreateFileSystem')[0].input.StorageCapacity).toBe(2400);
    expect(record.environment['storage:data']).toBe('FSx for Lustre SCRATCH_2, 2400 GiB');
    const metered = record.cost.items.find(({ what }) => what.startsWith('storage data')).usd;
    expect(metered / sim.compute.bill().items.find(({ type }) => type === 'fsx').usd).toBeCloseTo(1, 1);
  });

  it('closes the meter of a file system that AWS refused to make', async () => {
    const { sim, stack } = account();
    const refusal = Object.assign(new Error('over the limit'), { name: 'ServiceLimitExceeded', $metadata: {} });
    sim.cloud.fault = ({ operation }) => (operation === 'CreateFileSystem' ? refusal : undefined);
    const { reason, cost } = await stack.run(config({ data: { type: 'fsx', dataset } }));
    expect(reason).toContain('over the limit');
    expect(cost.items.filter(({ endedAt }) => endedAt === null)).toEqual([]);
  });

  it('asks again for a driver that EKS was too busy to take', async () => {
    const { sim, stack, calls } = account();
    const asked = () => calls('EKS', 'CreateAddon').filter(({ input }) => input.addonName === 'aws-efs-csi-driver');
    const busy = Object.assign(new Error('an update is in progress'), {
      name: 'ResourceInUseException',
      $metadata: {},
    });
    sim.cloud.fault = (call) => (call === asked()[0] ? busy : undefined);
    const record = await stack.run(config({ data: { type: 'efs', dataset } }));
    expect([record.status, asked().length]).toEqual(['succeeded', 2]);
  });

  it('puts FSx and all of its pools in the one zone that offers every type', async () => {
    const { sim, stack, calls, gpus } = account();
    sim.compute.setOfferings('g6.xlarge', ['us-east-1a', 'us-east-1c']);
    sim.compute.setOfferings('g5.xlarge', ['us-east-1b', 'us-east-1c']);
    await stack.run(config({ data: { type: 'fsx', dataset } }, ['g6.xlarge', 'g5.xlarge']));
    expect(gpus().map(({ zone }) => zone)).toEqual(['us-east-1c', 'us-east-1c']);
    expect(calls('FSx', 'CreateFileSystem')[0].input.SubnetIds).toEqual([stack.deployment.subnetIds[2]]);
  });

  it.each(['fsx', 'efs'])('mounts an existing %s read-only, and leaves it as found', async (type) => {
    const { sim, stack, mounts } = account();
    const existing = sim.compute.addFileSystem(type);
    sim.baseline();
    const record = await stack.run(config({ data: { type, existing } }));
    expect(record.status).toBe('succeeded');
    expect(mounts.map(({ volume }) => volume.mountOptions)).toEqual(Array(2).fill(expect.arrayContaining(['ro'])));
    expect([sim.leftovers(), sim.missing()]).toEqual([[], []]);
  });

  it.each([
    ['FSx', 'fsx'],
    ['EFS', 'efs'],
  ])('makes one %s file system though the answers to its creation are lost', async (service, type) => {
    const { sim, stack } = account();
    let losses = 4;
    let most = 0;
    sim.cloud.fault = (call) => {
      most = Math.max(most, sim.compute.state.lustres.all().length + sim.compute.state.fileSystems.all().length);
      return call.service === service && call.operation === 'CreateFileSystem' && losses-- > 0
        ? 'lose-reply'
        : undefined;
    };
    expect((await stack.run(config({ data: { type, dataset } }))).status).toBe('succeeded');
    expect([most, sim.leftovers()]).toEqual([1, []]);
  });

  it('goes on when the preflight could not list the dataset, and sizes it later', async () => {
    const { sim, stack } = account();
    sim.cloud.fault = ({ caller, input }) =>
      caller.name === 'plan' && input?.Bucket === 'datasets' ? 'error' : undefined;
    const record = await stack.run(config({ data: { type: 'fsx', dataset } }));
    expect(record.status).toBe('succeeded');
    expect(record.checks).toContainEqual(expect.objectContaining({ name: 'storage data', status: 'not-made' }));
  });

  it('is not clean while a file system cannot be listed', async () => {
    const { sim, stack } = account();
    stack.sweeps = false;
    sim.cloud.fault = ({ caller, service }) => (caller.name === 'teardown' && service === 'FSx' ? 'error' : undefined);
    const { teardown } = await stack.run(config({ data: { type: 'fsx', dataset } }));
    expect(teardown).toMatchObject({ status: 'leaked', leftovers: [{ type: 'fsx-file-system' }] });
  });
});

describe('a run fails before any GPU is launched, and leaves nothing', () => {
  it.each([
    [
      'field failure 13: when FSx goes to FAILED',
      'fsx',
      ({ sim }) => sim.compute.failNext('fsx'),
      /is FAILED: .*insufficient capacity/,
    ],
    [
      'when the copy fails',
      'efs',
      ({ onStaging }) => onStaging({ exitCode: 1, message: 'disk full\n' }),
      /staging data failed: disk full/,
    ],
    [
      'when the copy is incomplete',
      'efs',
      ({ onStaging }) => onStaging({ message: '{"count":2,"bytes":2000}' }),
      /holds 2 files .* had 3/,
    ],
    ['when the staging pod gives no totals', 'fsx', ({ onStaging }) => onStaging({ message: '' }), /holds 0 files/],
    [
      'when the staging image cannot be pulled',
      's3',
      ({ sim }) =>
        Object.assign(sim.workloads, { pullError: (image) => (image.includes('rclone') ? 'rate limited' : undefined) }),
      /did not start in 20 minutes: .*rate limited/,
    ],
  ])('%s', async (_, type, provoke, reason) => {
    const all = account();
    provoke(all);
    const record = await all.stack.run(config({ data: { type, dataset } }));
    expect(record).toMatchObject({
      status: 'failed',
      reason: expect.stringMatching(reason),
      teardown: { status: 'clean' },
    });
    expect([all.gpus(), all.sim.leftovers()]).toEqual([[], []]);
  });
});

it('reports every problem with storage at once, and creates nothing', async () => {
  const { sim, stack } = account();
  sim.s3.put('datasets', 'sealed/a', 'x');
  sim.cloud.fault = ({ input }) =>
    input?.Key === 'sealed/a' ? awsError('AccessDenied', 'no rights to its key', 403) : undefined;
  sim.compute.setOfferings('g6.xlarge', ['us-east-1a']);
  sim.compute.setOfferings('g5.xlarge', ['us-east-1b']);
  const storage = {
    elsewhere: { type: 's3', dataset: 's3://payroll/2026/' },
    typo: { type: 'efs', dataset: 's3://datasets/c5/' },
    sealed: { type: 'efs', dataset: 's3://datasets/sealed/' },
    gone: { type: 'efs', existing: 'fs-0123456789abcdef0' },
    'short-fsx': { type: 'fsx', existing: 'fs-0123' },
    'short-efs': { type: 'efs', existing: 'fs-4567' },
    split: { type: 'fsx', dataset },
  };
  const { status, reason } = await stack.run(config(storage, ['g6.xlarge', 'g5.xlarge']));

  expect(status).toBe('failed');
  for (const problem of [
    'add payroll to datasetBuckets',
    's3://datasets/c5/ holds no files',
    'no rights to its key',
    'there is no EFS file system fs-0123456789abcdef0',
    'there is no FSx file system fs-0123 ',
    'there is no EFS file system fs-4567 ',
    'g6.xlarge in us-east-1a; g5.xlarge in us-east-1b',
  ]) {
    expect(reason).toContain(problem);
  }
  expect(sim.cloud.calls.filter(({ operation }) => /^Create/.test(operation))).toEqual([]);
});

it.each([
  [0, 1200, 128],
  [960, 1200, 1024],
  [961, 2400, 1024],
  [200, 1200, 228],
  [1921, 4800, 1024],
])('gives a dataset of %i GiB a Lustre of %i GiB, or an EFS of %i MiB/s', (gib, lustre, throughput) => {
  expect(sizeFileSystem('fsx', gib * GIB).gib).toBe(lustre);
  expect(sizeFileSystem('efs', gib * GIB).mibPerSecond).toBe(throughput);
});
