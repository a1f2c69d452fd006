import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { importFiles } from '../../lib/import/import.ts';
import { plan } from '../plan/planning.ts';
import { describeShared, shared } from '../shared.ts';

const run = (files, beside = {}) =>
  importFiles(
    Object.entries(files).map(([name, text]) => ({ name, text: typeof text === 'string' ? text : stringify(text) })),
    async (_, name) => beside[name],
  );

const ANSWERS = [
  [/image/i, 'busybox'],
  [/instance type/, 'p5.48xlarge'],
  [/S3 URL/, 's3://bucket/data/'],
  [/./, '2'],
];
const filled = (config) =>
  config.replace(/"<FILL IN: ([^,>]*).*?>"/g, (_, what) => ANSWERS.find(([asks]) => asks.test(what))[1]);

const job = (container, metadata = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'mine', ...metadata },
  spec: { template: { spec: { containers: [{ name: 'main', image: 'busybox', ...container }] } } },
});

describeShared('import of real files', () => {
  const input = (name) => readFileSync(shared('inputs', name), 'utf8');

  it.each(readdirSync(shared('inputs')).filter((name) => name !== 'SOURCES.tsv'))(
    '%s plans once its marked values are filled in',
    async (name) => {
      const { config, remaining, changes } = await run({ [name]: input(name) });
      expect(remaining.filter((problem) => !problem.includes('yours to fill in'))).toEqual([]);
      expect((await plan(filled(config))).trials).toHaveLength(1);
      for (const change of changes) expect(config).toContain(`# - ${change}`);
      expect((await run({ [name]: `\uFEFF${input(name).replaceAll('\n', '\r\n')}` })).config).toBe(config);
    },
  );

  it("joins the predecessor's params with the files that they name", async () => {
    const beside = {
      'cluster_config.yaml': input('origin-cluster-config.yaml'),
      'mpi-job-imagenet.yaml': input('origin-mpi-resnet50-imagenet.yaml'),
    };
    const { config, remaining } = await run({ 'params.libsonnet': input('origin-params.libsonnet') }, beside);
    expect(remaining).toEqual([]);
    const planned = await plan(config);
    expect(planned).toMatchObject({
      name: '20190424-00',
      region: 'us-west-2',
      cluster: { version: undefined },
      storage: [{ type: 'fsx', dataset: 's3://eks-dl-benchmark/imagenet/', mountPath: '/kubebench/data' }],
      pools: [{ count: 1, nodes: { instanceType: 'p3.16xlarge', zones: ['us-west-2a'], diskGiB: 30 } }],
      cases: [{ experiment: 'experiment-20190415-01', job: { kind: 'mpijob', roles: [{ gpus: 0 }, { gpus: 1 }] } }],
    });
    expect(planned.cases[0].job.roles[0].command.at(-1)).toBe('--data_dir=/kubebench/data/imagenet/train');
  });

  it('keeps a list that holds commas as one argument', async () => {
    const { config } = await run({ 'job.yaml': input('origin-mpi-fasterrcnn.yaml') });
    expect(parse(config).experiments[0].command).toContain('TRAIN.LR_SCHEDULE=[120000, 160000, 180000]');
  });

  it('takes the GPU group of a cluster, and runs a given manifest on it', async () => {
    const { config, changes } = await run({
      'c.yaml': input('eksctl-p4de-efa.yaml'),
      'j.yaml': input('trainjob-multi-node.yaml'),
    });
    expect(parse(config).cluster).toEqual({
      version: '1.35',
      nodes: { instanceType: 'p4de.24xlarge', zones: ['us-east-1c'], efa: true, diskGiB: 900 },
    });
    expect(changes.join('\n')).toMatch(/dropped node group sys[\s\S]*metadata.tags, .*iam/);
  });
});

describe('import', () => {
  it("reads the predecessor's two TensorFlow formats", async () => {
    const flat = {
      name: 'flat',
      image: 'tf:1',
      args: 'null',
      num_worker: 2,
      num_ps: 1,
      batch_size: 32,
      device: 'gpu',
      num_gpus: 4,
      extra: 1,
    };
    const nested = {
      jobType: 'tf-job',
      jobParams: {
        name: 'nested',
        image: 'cpu:1',
        imageGpu: 'gpu:1',
        args: '--a=1,--b',
        numMasters: 1,
        numWorkers: 1,
        numPs: 0,
        numGpus: 1,
      },
    };
    const { config, changes } = await run({ 'a.yaml': flat, 'b.yaml': nested });
    expect((await plan(filled(config))).cases.map(({ job: { roles } }) => roles)).toMatchObject([
      [
        {
          name: 'worker',
          replicas: 2,
          gpus: 4,
          command: ['python', '/opt/runner.py', '--batch_size=32', '--num_gpus=4', '--device=gpu'],
        },
        { name: 'ps', gpus: 0 },
      ],
      [
        { name: 'chief', image: 'gpu:1', gpus: 1, command: ['python', '/opt/runner.py', '--a=1', '--b'] },
        { name: 'worker' },
      ],
    ]);
    expect(changes).toContain('a.yaml: dropped, with no counterpart here: extra');
  });

  it.each([
    ['spot: true', 'spot'],
    [
      'capacityReservation: { capacityReservationTarget: { capacityReservationID: cr-01 } }, instanceMarketOptions: { marketType: capacity-block }',
      { block: 'cr-01' },
    ],
  ])('carries over %s', async (keys, capacity) => {
    const { config } = await run({
      'c.yaml': `apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: { name: c, version: 1.40 }\nmanagedNodeGroups: [{ instanceTypes: [g6.xlarge], ${keys} }]`,
    });
    expect(parse(config).cluster).toEqual({ version: '1.40', nodes: { instanceType: 'g6.xlarge', capacity } });
  });

  it('brings an old Kubeflow job up to date', async () => {
    const worker = { replicas: 2, template: job({ name: 'tensorflow' }).spec.template };
    const old = {
      apiVersion: 'kubeflow.org/v1beta2',
      kind: 'TFJob',
      metadata: { generateName: 'old-', uid: 'x' },
      spec: { cleanPodPolicy: 'All', tfReplicaSpecs: { Worker: worker } },
      status: {},
    };
    const [object] = (await plan((await run({ 'j.yaml': old })).config)).cases[0].job.manifest.objects;
    expect(object).toEqual({
      apiVersion: 'kubeflow.org/v1',
      kind: 'TFJob',
      metadata: { name: 'old' },
      spec: { runPolicy: { cleanPodPolicy: 'All' }, tfReplicaSpecs: { Worker: worker } },
    });
  });

  it("marks a template's stand-ins as values to fill in", async () => {
    const group = {
      instanceType: '${TYPE}',
      desiredCapacity: '${NODES}',
      availabilityZones: ['PLACEHOLDER_AZ'],
      capacityReservation: { capacityReservationTarget: { capacityReservationID: 'cr-xxxx' } },
    };
    const metadata = { name: 'c', region: 'PLACEHOLDER_REGION' };
    const { config, remaining, changes } = await run({
      'c.yaml': { apiVersion: 'eksctl.io/v1alpha5', kind: 'ClusterConfig', metadata, nodeGroups: [group] },
    });
    expect(parse(config).region).toBe('<FILL IN: a region, such as us-east-2>');
    expect(remaining).toEqual(Array(7).fill(expect.stringContaining('yours to fill in')));
    expect(changes).toContain('marked cluster.nodes.count as yours to fill in, since "${NODES}" cannot be used');
  });

  it.each([
    [{ replicas: 2 }, { limits: { 'nvidia.com/gpu': 8 } }, 2, 8],
    [{ gpus: 16 }, undefined, 2, 8],
    [{ gpus: 2 }, undefined, 1, 2],
  ])('splits a v1alpha1 MPIJob with %j into a launcher and workers', async (size, resources, replicas, gpus) => {
    const { metadata, spec } = job({ command: ['mpirun', 'x'], resources });
    const old = { apiVersion: 'kubeflow.org/v1alpha1', kind: 'MPIJob', metadata, spec: { ...spec, ...size } };
    const { roles, manifest } = (await plan((await run({ 'j.yaml': old })).config)).cases[0].job;
    expect(roles).toMatchObject([
      { name: 'launcher', replicas: 1, gpus: 0, command: ['mpirun', 'x'] },
      { name: 'worker', replicas, gpus },
    ]);
    expect(roles[1].command ?? []).not.toContain('mpirun');
    expect(manifest.objects[0].spec.slotsPerWorker).toBe(gpus);
  });

  it('leaves a job for HyperPod nodes in the cluster that has them', async () => {
    const own = job({});
    own.spec.template.spec.nodeSelector = { 'node.kubernetes.io/instance-type': 'ml.g5.8xlarge' };
    expect((await plan((await run({ 'j.yaml': own })).config)).target).toBe('kubernetes');
  });

  it('prints no secret, and keeps text as text', async () => {
    const env = [
      { name: 'DB_PASSWORD', value: 'hunter2' },
      { name: 'MAX_TOKENS', value: '1.10' },
    ];
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's\nname: x' }, stringData: { p: 'hunter2' } };
    const { config } = await run({
      'j.yaml': `${stringify(job({ env, args: ['${{ x }}', 'no'] }), { version: '1.1' })}---\n${stringify(secret)}`,
    });
    expect(config).not.toContain('hunter2');
    const { cases, secrets } = await plan(config);
    expect(secrets).toMatchObject([{ name: 'DB_PASSWORD', from: 'env' }]);
    expect(cases[0].job.manifest.objects).toMatchObject([job({ env: [env[1]], args: ['${{ x }}', 'no'] })]);
  });

  it.each([
    ['a.yaml', '', /empty/],
    ['a.yaml', 'hello: world', /not an eksctl ClusterConfig/],
    ['a.yaml', 'name: a\nexperiments: [{}]', /eksbench config already/],
    ['a.yaml', 'apiVersion: v1\nkind: Service', /holds Service, and no Job/],
    ['p.libsonnet', '{\n  a: std.extVar("x") }', /p.libsonnet:2:6: only plain data/],
  ])('refuses %s with %j', async (name, text, message) => {
    await expect(run({ [name]: text })).rejects.toThrow(message);
  });
});
