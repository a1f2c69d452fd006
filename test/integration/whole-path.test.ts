import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { describe, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { runsNamed } from '../../lib/results/table.ts';
import { hasShared, shared } from '../shared.ts';
import { listen } from '../sim/http.ts';
import { IMAGE, LAB } from './cluster.ts';
import { deployPipeline } from './pipeline/deploy.ts';
import { labEndpoint } from './pipeline/lab-cluster.ts';

const SECRET = `planted/${randomBytes(12).toString('hex')}+value`;

/** Only rank 1 knows the number and only rank 0 reports it, so the metric proves that they talked. */
const TALK = `
echo "token $TOKEN, or $(printf %s "$TOKEN" | base64 -w 0)"
echo "$TOKEN" > "$EKSBENCH_OUTPUT/token.txt"
if [ "$RANK" = 0 ]; then
  echo "score $(nc -l -p "$MASTER_PORT" < /dev/null)"
else
  until echo 41.5 | nc -w 5 "$MASTER_ADDR" "$MASTER_PORT"; do sleep 0.2; done
fi
`;

/** Without upstream's device plugin to serve, the nodes have no GPU. */
async function config(command, fields = {}) {
  const plugin = await listen(() => ({ body: readFileSync(shared('upstream/manifests/nvidia-device-plugin.yml')) }));
  onTestFinished(plugin.close);
  return {
    name: 'whole-path',
    cluster: { nodes: { instanceType: hasShared ? 'g5.xlarge' : 'c7i.2xlarge', count: 2 } },
    mirror: { downloads: plugin.url, helperImage: IMAGE },
    secrets: { TOKEN: { secretsManager: `eksbench/${randomBytes(4).toString('hex')}` } },
    source: './source',
    experiments: [
      {
        ...{ name: 'talk', image: IMAGE, command, replicas: 2, secrets: ['TOKEN'], timeout: '2m', startTimeout: '2m' },
        metrics: [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }],
      },
    ],
    ...fields,
  };
}

/** Drops a config, whose event is delivered twice, and waits for the end. */
async function run(wanted, prepare = () => {}) {
  const pipeline = await deployPipeline();
  const { compute, lambda, machines, events } = pipeline;
  onTestFailed(() => console.error(lambda.output));
  const before = compute.inventory();
  prepare(pipeline);
  await pipeline.secrets.createSecret({ Name: wanted.secrets.TOKEN.secretsManager, SecretString: SECRET });
  events.deliveries = (event) => (event.source === 'aws.s3' ? 2 : 1);
  await pipeline.put('configs/source/talk.sh', TALK);
  await pipeline.put('configs/whole-path.yaml', stringify(wanted));
  await pipeline.settle();

  const runs = [...machines.executions.values()].filter(
    (it) => it.stateMachineArn === pipeline.stack.deployment.runMachineArn,
  );
  expect(runs).toHaveLength(1);
  const [execution] = runs;
  const file = (path) => pipeline.read(`runs/${execution.name}/${path}`);
  return { ...pipeline, before, execution, file, record: JSON.parse(await file('run.json')) };
}

async function query({ dynamodb, stack }, key) {
  const TableName = stack.deployment.table;
  const input = { TableName, KeyConditionExpression: 'pk = :key', ExpressionAttributeValues: { ':key': { S: key } } };
  return (await dynamodb.query(input)).Items.map(({ data }) => JSON.parse(data.S));
}

const indexed = async ({ dynamodb, stack }) => (await dynamodb.scan({ TableName: stack.deployment.table })).Items;

async function expectNothingLeft(done) {
  expect([...done.cloud.defects, ...done.compute.unimplemented]).toEqual([]);
  expect(done.record.teardown).toEqual({ status: 'clean', leftovers: [] });
  expect(done.compute.inventory()).toEqual(done.before);
  expect(done.lab.heldAtTheEnd.filter(({ kind }) => kind === 'Job')).toEqual([]);
  expect(done.lab.added()).toEqual([]);
  expect(await query(done, runsNamed('whole-path'))).toMatchObject([
    { id: done.record.id, status: done.record.status },
  ]);
}

/** Old versions count too, since a first write that is masked later would stay in the bucket. */
async function expectSecretNowhere(done) {
  const { Versions, IsTruncated } = await done.s3.listObjectVersions({ Bucket: done.stack.deployment.bucket });
  expect(IsTruncated).toBe(false);
  const places = {
    table: await indexed(done),
    history: [...done.machines.executions.values()],
    'Lambda output': [done.lambda.output, done.lambda.invocations],
    'events and AWS calls': [done.events.sent, done.cloud.calls.map(({ input }) => input)],
  };
  for (const { Key, VersionId } of Versions) places[`${Key} ${VersionId}`] = [Key, await done.read(Key, VersionId)];
  const forms = [SECRET, btoa(SECRET), encodeURIComponent(SECRET)];
  const holding = Object.keys(places).filter((place) =>
    forms.some((form) => JSON.stringify(places[place]).includes(form)),
  );
  expect(holding).toEqual([]);
}

/** The API server's answer to a bearer token. */
function statusFor(token) {
  const { server, certificateAuthority } = labEndpoint();
  const options = { ca: Buffer.from(certificateAuthority, 'base64'), headers: { authorization: `Bearer ${token}` } };
  return new Promise((resolve, reject) => {
    request(`${server}/api/v1/nodes`, options, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end();
  });
}

function withOtherSignature(token) {
  const url = new URL(Buffer.from(token.slice(11), 'base64url').toString());
  url.searchParams.set('X-Amz-Signature', '0'.repeat(64));
  return `k8s-aws-v1.${Buffer.from(url.href).toString('base64url')}`;
}

describe.skipIf(!LAB)('from a dropped config to an empty account (needs the lab)', { timeout: 420_000 }, () => {
  test('two pods on two nodes talk, and their metric is in S3 and DynamoDB', async () => {
    const seen = {};
    const done = await run(await config('sh talk.sh'), ({ compute, lab }) => {
      compute.on('node-left', () => {
        const { token } = lab.reviews.findLast(({ authenticated }) => authenticated);
        seen.statuses ??= Promise.all([token, withOtherSignature(token)].map(statusFor));
      });
    });
    const { record, execution, lab } = done;
    expect([execution.status, record.status, record.reason]).toEqual(['SUCCEEDED', 'succeeded', null]);
    expect(done.lambda.invocations.filter(({ error }) => error)).toEqual([]);
    expect(record.checks.filter(({ status }) => status !== 'passed')).toEqual([]);
    expect(record.trials).toMatchObject([{ status: 'succeeded', metrics: { score: { value: 41.5 } } }]);
    const [series] = (await indexed(done)).map(({ pk }) => pk.S).filter((key) => key.startsWith('series#'));
    expect(await query(done, series)).toMatchObject([{ runId: record.id, metrics: { score: { median: 41.5 } } }]);

    const trial = `trials/${record.trials[0].id}`;
    const events = await done.file(`${trial}/events`);
    expect(events).toContain('to node1');
    expect(events).toContain('to node2');
    expect(await done.file(`${trial}/logs/worker-0.log`)).toMatch(/^token \S+, or \S+\nscore 41.5\n$/);
    expect(await done.keys(`runs/${record.id}/`)).toEqual(
      expect.arrayContaining(
        ['config.yaml', 'report.html', `${trial}/output/worker-1/token.txt`].map((path) => `runs/${record.id}/${path}`),
      ),
    );

    expect(await seen.statuses).toEqual([200, 401]);
    expect(lab.reviews.filter(({ error }) => error)).toMatchObject([{ error: expect.stringContaining('signature') }]);
    expect(lab.heldAtTheEnd.some(({ name }) => name.includes('nvidia-device-plugin'))).toBe(hasShared);
    await expectNothingLeft(done);
    await expectSecretNowhere(done);
  });

  test('a job that exits 1 fails the run with its last words, masked', async () => {
    const done = await run(await config('if [ "$RANK" = 1 ]; then echo "refused $TOKEN"; exit 1; fi; sleep 100'));
    const { record, execution } = done;
    expect([execution.status, record.status]).toEqual(['FAILED', 'failed']);
    expect(record.trials).toMatchObject([{ status: 'failed', reason: expect.stringMatching(/worker-1.* 1\b/) }]);
    expect(execution.cause).toContain('worker-1');
    expect(await done.file(`trials/${record.trials[0].id}/logs/worker-1.log`)).toMatch(/^refused \S+\n$/);
    await expectNothingLeft(done);
    await expectSecretNowhere(done);
  });

  test('a cluster that fails to create is the cause, and is deleted', async () => {
    const done = await run(await config('sh talk.sh'), ({ compute }) => compute.failNext('cluster'));
    const { record, execution } = done;
    expect([execution.status, record.status]).toEqual(['FAILED', 'failed']);
    expect(execution.cause).toContain('The control plane could not be provisioned');
    expect(record.reason).toContain('The control plane could not be provisioned');
    expect(done.compute.instances()).toEqual([]);
    await expectNothingLeft(done);
    await expectSecretNowhere(done);
  });
});
