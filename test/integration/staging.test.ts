import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, realpathSync } from 'node:fs';
import { createServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { EKSClient } from '@aws-sdk/client-eks';
import { S3 } from '@aws-sdk/client-s3';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { claimName, namespaceOf, runSelector, serviceAccountName } from '../../lib/jobs/names.ts';
import { folderBlobs } from '../../lib/results/folder-blobs.ts';
import { runIdFor } from '../../lib/results/run-id.ts';
import { RunState } from '../../lib/results/run-state.ts';
import { awsClients } from '../../lib/runtime/aws.ts';
import { systemClock } from '../../lib/runtime/clock.ts';
import { CLUSTER_NOTE } from '../../lib/targets/eks/cluster-note.ts';
import { measureDataset } from '../../lib/targets/eks/storage/dataset.ts';
import { stageDataset } from '../../lib/targets/eks/storage/stage-dataset.ts';
import { noteOf } from '../../lib/targets/eks/storage/volumes.ts';
import { connect } from '../../lib/targets/kubernetes/client.ts';
import { folderWith } from '../cli/cli.ts';
import { IMAGE, kubectl, LAB, startOnCluster } from './cluster.ts';

const endpoint = process.env.MOTO_URL;
const moto = {
  endpoint,
  region: 'us-east-1',
  forcePathStyle: true,
  credentials: { accessKeyId: 'a', secretAccessKey: 'b' },
};
const s3 = new S3(moto);
const BUCKET = `datasets-${randomBytes(4).toString('hex')}`;
const PREFIX = 'c4 $(HOME)/';
const FILES = {
  'shard-0.bin': randomBytes(9 << 20),
  'deep/er/a b+c.json': Buffer.from('{"text": "héllo"}\n'),
  'données/-n': randomBytes(1000),
  empty: Buffer.alloc(0),
};
const LUSTRE = { dnsName: 'fs-0123456789abcdef0.fsx.us-east-1.amazonaws.com', mountName: 'abcd1234' };

/** The lab has no route out, so its pods reach moto through a socket on the host's disk. */
async function doorToMoto() {
  const folder = folderWith();
  const { hostname, port } = new URL(endpoint);
  const server = createServer((client) => {
    const upstream = dial(Number(port), hostname).on('error', () => client.destroy());
    client.on('error', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  await new Promise((resolve) => server.listen(join(folder, 's3.sock'), resolve));
  onTestFinished(() => void server.close());
  return folder;
}

/** Stands in for what the lab lacks: a CSI driver (a host folder), Pod Identity (keys) and rclone's image (its binary). */
function withEksParts(api, { disk, door }) {
  const adapt = async (object) => {
    if (object.kind === 'PersistentVolume') {
      await api.apply(object, { dryRun: true });
      const { csi, mountOptions, ...spec } = object.spec;
      return { ...object, spec: { ...spec, hostPath: { path: disk } } };
    }
    if (object.kind !== 'Job') return object;
    const { spec } = object.spec.template;
    const tools = realpathSync(process.env.EKSBENCH_TOOLS);
    const hostPaths = { door, tools, rclone: join(tools, 'rclone/bin/rclone') };
    spec.volumes.push(...Object.entries(hostPaths).map(([name, path]) => ({ name, hostPath: { path } })));
    spec.containers[0].volumeMounts.push({ name: 'rclone', mountPath: '/bin/rclone' });
    const relay = {
      name: 'relay',
      image: IMAGE,
      restartPolicy: 'Always',
      command: [join(tools, 'socat/bin/socat'), 'TCP-LISTEN:9000,bind=127.0.0.1,fork', 'UNIX-CONNECT:/door/s3.sock'],
      volumeMounts: [
        { name: 'door', mountPath: '/door' },
        { name: 'tools', mountPath: tools, readOnly: true },
      ],
    };
    spec.initContainers = [relay];
    const env = {
      ...{ AWS_ACCESS_KEY_ID: 'a', AWS_SECRET_ACCESS_KEY: 'b', AWS_EC2_METADATA_DISABLED: 'true' },
      ...{ RCLONE_S3_ENDPOINT: 'http://127.0.0.1:9000' },
    };
    spec.containers[0].env.push(...Object.entries(env).map(([name, value]) => ({ name, value })));
    // The real count of retries would wait more than a minute between them.
    return { ...object, spec: { ...object.spec, backoffLimit: 0 } };
  };
  return { get: api.get.bind(api), list: api.list.bind(api), apply: async (object) => api.apply(await adapt(object)) };
}

/** Runs the real step until it is done, on a volume that starts with `files`. */
async function stage(storage, files = {}) {
  const id = runIdFor(Date.now());
  const disk = folderWith(files);
  const plan = { storage: [{ name: 'data', mountPath: '/data', ...storage }], mirror: { stagingImage: IMAGE } };
  const namespace = namespaceOf(plan, id);
  kubectl(['create', 'namespace', namespace]);
  kubectl(['create', 'serviceaccount', serviceAccountName(id), '-n', namespace]);
  onTestFinished(() => {
    kubectl(['delete', 'namespace', namespace, '--wait=false']);
    kubectl(['delete', 'pv', '-l', runSelector(id), '--wait=false']);
  });

  const api = withEksParts(await connect({ type: 'kubeconfig' }), { disk, door: await doorToMoto() });
  const clients = awsClients(moto);
  const results = { blobs: folderBlobs(folderWith()) };
  const world = {
    results,
    clock: systemClock,
    env: { EKSBENCH_DEPLOYMENT: JSON.stringify({ id: 'lab', region: 'us-east-1', datasetBuckets: [BUCKET] }) },
    // moto has no EKS add-ons.
    aws: (type) =>
      type === EKSClient ? { send: async ({ input }) => ({ addon: { ...input, status: 'ACTIVE' } }) } : clients(type),
    connect: async () => api,
  };
  const run = { id, world, plan, state: new RunState(results.blobs, id) };
  const expected = storage.type !== 's3' && storage.dataset && (await measureDataset(world, storage.dataset, true));
  await run.state.put(CLUSTER_NOTE, { name: 'lab' });
  await run.state.put(noteOf('mounts', 'data'), {
    id: 'fs-0123456789abcdef0',
    lustre: storage.type === 'fsx' ? LUSTRE : undefined,
    expected: expected || undefined,
  });
  while ((await stageDataset(run)).status === 'wait') await systemClock.sleep(500);
  return { namespace, disk, claim: claimName(id, 'data') };
}

describe.skipIf(!LAB)('staging (needs the lab, whose nodes see this disk)', () => {
  const dataset = `s3://${BUCKET}/${PREFIX.slice(0, -1)}`;

  beforeAll(async () => {
    await s3.createBucket({ Bucket: BUCKET });
    const others = { [`${PREFIX}deep/`]: '', [`${PREFIX.slice(0, -1)}-old/stale`]: 'not ours' };
    const objects = [...Object.entries(FILES).map(([path, body]) => [PREFIX + path, body]), ...Object.entries(others)];
    for (const [Key, Body] of objects) await s3.putObject({ Bucket: BUCKET, Key, Body });
  });

  it('copies a dataset from S3 into a volume, and a trial reads it back intact', async () => {
    const { namespace, claim } = await stage({ type: 'efs', dataset });
    const command = 'cd /data && find . -type f -exec sha256sum {} +';
    const trial = await startOnCluster({
      namespace,
      storage: { data: { claim } },
      experiments: [{ name: 'read', command }],
    });

    expect(trial.code, trial.stderr).toBe(0);
    const sums = Object.entries(FILES).map(
      ([path, body]) => `${createHash('sha256').update(body).digest('hex')}  ./${path}`,
    );
    expect(trial.read('read', 'logs/worker-0.log').trim().split('\n').sort()).toEqual(sums.sort());
  });

  it('reads into every file of a Lustre volume that already lists the dataset', async () => {
    const { disk } = await stage({ type: 'fsx', dataset }, FILES);
    expect(readdirSync(disk).sort()).toEqual(['deep', 'données', 'empty', 'shard-0.bin']);
  });

  it('fails, and names the file, when one is missing from the volume', async () => {
    const { 'shard-0.bin': _, ...rest } = FILES;
    await expect(stage({ type: 'fsx', dataset }, rest)).rejects.toThrow(
      /staging data failed: .*shard-0.bin: file not in/s,
    );
  });

  it.each([
    { type: 's3', dataset },
    { type: 'fsx', existing: 'fs-0123456789abcdef0' },
    { type: 'efs', existing: 'fs-0123456789abcdef0' },
  ])('has a volume and claim that pass strict validation, and writes nothing, for %j', async (storage) => {
    const { disk } = await stage(storage, { theirs: 'kept' });
    expect(readdirSync(disk)).toEqual(['theirs']);
  });
});
