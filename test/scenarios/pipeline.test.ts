import { describe, expect, test } from 'vitest';
import { config, experiment } from './configs.ts';
import { account, awsError, callsOf, duringTrial, expectClean, MINUTE, statuses, succeed } from './eks-runs.ts';

const entered = (stack, { id }, state) =>
  stack.history(id).find((event) => event.state === state && event.type.endsWith('StateEntered')).at;

describe('a run that succeeds', () => {
  const matrix = experiment({ matrix: { nodes: [1, 2] }, replicas: '${{ matrix.nodes }}', warmup: 1, repeat: 2 });

  test('leaves its trials in S3, and nothing in the account', async () => {
    const { sim, stack } = account();
    const record = await succeed({ sim, stack }, config({ experiments: [matrix] }));
    expect(record.trials.map(({ nodeCount }) => nodeCount)).toEqual([2, 2, 2, 1, 1, 1]);
    for (const trial of record.trials) {
      expect(trial.metrics.score.value).toBe(41.5);
      expect(Date.parse(trial.endedAt) - Date.parse(trial.startedAt)).toBe(60_000);
      expect(JSON.parse(stack.file(record.id, `trials/${trial.id}/trial.json`))).toEqual(trial);
      expect(stack.file(record.id, `trials/${trial.id}/logs/worker-0.log`)).toMatch(/\nscore 41\.5\n$/);
      expect(stack.file(record.id, `trials/${trial.id}/manifest.yaml`)).toContain('kind: Job');
    }
    expect(stack.file(record.id, 'report.html')).toContain('41.5');
    expect(JSON.parse(stack.file(record.id, 'config.yaml')).name).toBe('hello');
    expect(stack.executions()).toMatchObject([{ name: record.id, status: 'SUCCEEDED' }]);
    expect(sim.failures()).toEqual([]);
  });

  test('is found by Query among recent runs, by name, and in its series', async () => {
    const { sim, stack } = account();
    const records = [];
    for (const name of ['a', 'b', 'a']) records.unshift(await stack.run(config({ name })));
    const { index } = stack.results;
    const ids = (rows) => rows.map((row) => row.runId ?? row.id);
    expect(ids(await index.runs({ limit: 10 }))).toEqual(ids(records));
    expect(ids(await index.runs({ name: 'a', limit: 10 }))).toEqual([records[0].id, records[2].id]);
    const points = await index.series({ name: 'a', series: records[0].cases[0].series, limit: 10 });
    expect(points.map(({ runId, metrics }) => [runId, metrics.score.median])).toEqual([
      [records[0].id, 41.5],
      [records[2].id, 41.5],
    ]);
    expect(sim.sns.messages).toHaveLength(3);
    expect(sim.events.sent.map(({ detail }) => detail.status)).toEqual(['succeeded', 'succeeded', 'succeeded']);
  });

  test('saves each trial as the next starts, keeps no node waiting for that, and publishes before the cluster is gone', async () => {
    const { sim, stack } = account();
    const record = await stack.run(config({ experiments: [experiment({ repeat: 2 })] }));
    const savedAt = (suffix, isWanted) =>
      callsOf(sim, 'PutObject').find(({ input }) => input.Key.endsWith(suffix) && isWanted(JSON.parse(input.Body))).at;
    const hasSucceeded = ({ status }) => status === 'succeeded';
    const [first, last] = record.trials.map(({ id }) => savedAt(`${id}/trial.json`, hasSucceeded));
    expect(first).toBeLessThan(sim.workloads.started[1].at + 1000);
    expect(last).toBeGreaterThan(callsOf(sim, 'TerminateInstances')[0].at);
    expect(savedAt('run.json', hasSucceeded)).toBeLessThan(callsOf(sim, 'DeleteCluster').at(-1).at);
  });

  test('watches the next trial, and releases its nodes, while a slow copy of results is still under way', async () => {
    const { sim, stack } = account();
    const isFirstCopy = ({ caller, operation }) =>
      caller.name === 'copy-results' && caller.event.position === 1 && operation === 'PutObject';
    sim.cloud.fault = (call) => (isFirstCopy(call) ? 5 * MINUTE : undefined);
    const record = await succeed({ sim, stack }, config({ experiments: [experiment({ repeat: 2 })] }));
    const [heldUp] = sim.cloud.calls.filter(isFirstCopy);
    const secondEnded = Date.parse(record.trials[1].endedAt);
    expect(secondEnded).toBeLessThan(heldUp.at + 2 * MINUTE);
    expect(callsOf(sim, 'TerminateInstances')[0].at).toBeLessThan(secondEnded + 15_000);
  });

  test('installs add-ons and makes storage beside other work', async () => {
    const { sim, stack } = account();
    sim.s3.put('datasets', 'c4/shard', { size: 2 ** 30 });
    const storage = { data: { type: 'fsx', dataset: 's3://datasets/c4/' } };
    const record = await succeed({ sim, stack }, config({ storage }));
    expect(entered(stack, record, 'Create storage')).toBe(entered(stack, record, 'Create cluster'));
    expect(entered(stack, record, 'Install addons')).toBe(entered(stack, record, 'Start system node'));
  });

  test('gives pods the folder beside the config, and keeps their output', async () => {
    const { sim, stack } = account();
    sim.workloads.script(() => ({ seconds: 5, files: { 'result.json': '{"rate": 7}' } }));
    const metrics = [{ name: 'rate', file: 'result.json', path: 'rate', better: 'higher' }];
    const wanted = config({ source: './code', experiments: [experiment({ metrics })] });
    const { id, trials } = await stack.run(wanted, { 'code/train.py': 'print(1)' });
    expect(trials).toMatchObject([{ status: 'succeeded', metrics: { rate: { value: 7 } } }]);
    expect(stack.file(id, `trials/${trials[0].id}/output/worker-0/result.json`)).toBe('{"rate": 7}');
    expect(sim.workloads.executed.filter(({ stdin }) => stdin?.length > 0)).toHaveLength(1);
  });

  test('survives VPC functions that were idle, in an account that allows 10 Lambdas', async () => {
    const { sim, stack } = account({ lambdaConcurrency: 10 });
    for (const fn of sim.lambda.functions.values()) fn.idle = fn.inVpc;
    await succeed({ sim, stack }, config());
    expect(callsOf(sim, 'Invoke').some(({ error }) => error?.name === 'ResourceNotReadyException')).toBe(true);
  });

  test('renews its bearer token in a trial that outlasts one', async () => {
    const { sim, stack } = account();
    const command = 'sleep 1200; echo working; sleep 1200; echo score 1';
    await succeed({ sim, stack }, config({ experiments: [experiment({ command })] }));
    const during = sim.cloud.calls.filter(
      ({ service, at }) => service === 'Kubernetes' && at > sim.workloads.started[0].at,
    );
    expect(during.at(-1).at - during[0].at).toBeGreaterThan(15 * 60_000);
    expect(during.filter(({ error }) => error?.status === 401)).toEqual([]);
  });

  test('never stores or logs a secret', async () => {
    const { sim, stack } = account();
    const secret = 'planted-7f3a9c1e';
    sim.secrets.set('eksbench/token', secret);
    sim.workloads.script(() => ({ seconds: 5, lines: [`token ${secret}`, btoa(secret), 'score 1'] }));
    const secrets = { TOKEN: { secretsManager: 'eksbench/token' } };
    const record = await succeed(
      { sim, stack },
      config({ secrets, experiments: [experiment({ secrets: ['TOKEN'] })] }),
    );
    const versions = [...sim.s3.buckets.get(stack.deployment.bucket).versions.values()].flat();
    const everything = [
      ...versions.map(({ chunks = [] }) => Buffer.concat(chunks).toString()),
      JSON.stringify([
        sim.dynamodb.items(stack.deployment.table),
        stack.history(record.id),
        stack.logs,
        sim.sns.messages,
      ]),
    ].join('\n');
    expect(everything).toContain('token ');
    expect([secret, btoa(secret)].filter((form) => everything.includes(form))).toEqual([]);
  });
});

describe('a run that fails', () => {
  test('in one job goes on with the others, publishes them, and ends as FAILED with that cause', async () => {
    const { sim, stack } = account();
    const broken = experiment({ name: 'broken', command: 'echo out of memory; sleep 5; exit 1' });
    const record = await stack.run(config({ experiments: [broken, experiment()] }));
    expect(statuses(record)).toEqual(['failed', 'succeeded']);
    expect(record.trials[0].failure).toEqual({ replica: 'worker-0', lastLines: ['out of memory'] });
    expect(record.cases.at(-1).metrics.score.median).toBe(41.5);
    expect(stack.executions()).toMatchObject([{ status: 'FAILED', cause: expect.stringMatching(/broken.*code 1/) }]);
    expectClean(sim, record);
  });

  test('to copy a trial stops the next, and still keeps the first one’s numbers', async () => {
    const { sim, stack } = account();
    sim.cloud.fault = ({ caller, operation }) =>
      caller.name === 'copy-results' && operation === 'PutObject' ? awsError('AccessDenied') : undefined;
    const command = 'sleep 600; echo score 1';
    const record = await stack.run(config({ experiments: [experiment({ command, repeat: 3 })] }));
    expect([record.status, record.reason]).toEqual(['failed', 'AccessDenied']);
    expect(statuses(record)).toEqual(['succeeded', 'cancelled', 'skipped']);
    expectClean(sim, record);
  });

  test('to create its cluster starts no node, and deletes the storage made beside it', async () => {
    const { sim, stack } = account();
    sim.compute.failNext('cluster');
    const record = await stack.run(config({ storage: { data: { type: 'efs' } } }));
    expect([record.status, ...statuses(record)]).toEqual(['failed', 'skipped']);
    expect(stack.executions()).toMatchObject([{ status: 'FAILED', cause: expect.stringMatching(/cluster.*FAILED/i) }]);
    expect([sim.compute.instances(), callsOf(sim, 'CreateFileSystem').length]).toEqual([[], 1]);
    expectClean(sim, record);
  });

  test('to verify a download installs nothing from it', async () => {
    const { sim, stack } = account();
    for (const [url, body] of sim.internet.files) sim.internet.files.set(url, `${body}\n# changed`);
    const record = await stack.run(config());
    expect(record.reason).toMatch(/sha-?256|checksum/i);
    expect(callsOf(sim, 'apply').filter(({ input }) => input.metadata.name.includes('nvidia'))).toEqual([]);
    expectClean(sim, record);
  });

  const leaveGroup = (stack) =>
    stack.sim.lambda.functions.get(stack.functionArn('install-addons')).securityGroupIds.pop();
  const admitNoOne = (stack) => stack.configure({ roles: { ...stack.deployment.roles, clusterAdmins: [] } });

  test.each([
    ['cannot reach the private endpoint', leaveGroup, /ETIMEDOUT/],
    ['is not a cluster admin', admitNoOne, /Unauthorized/],
  ])('because its Lambda %s says so, and is still torn down', async (_, change, cause) => {
    const { sim, stack } = account();
    change(stack);
    const record = await stack.run(config());
    expect([record.status, record.reason]).toEqual(['failed', expect.stringMatching(cause)]);
    expectClean(sim, record);
  });

  test('by an abort keeps its finished trials, and is cancelled and clean', async () => {
    const { sim, stack } = account();
    duringTrial(sim, () => stack.executions()[0].end('ABORTED'), { nth: 2 });
    const record = await stack.run(config({ experiments: [experiment({ repeat: 3 })] }));
    expect([record.status, ...statuses(record)]).toEqual(['cancelled', 'succeeded', 'cancelled', 'skipped']);
    expectClean(sim, record);
  });
});
