import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { freePorts } from '../../lib/targets/local/network.ts';
import { processesOf } from '../../lib/targets/local/processes.ts';
import { eksbench, SCORE, startRun } from './cli.ts';

const DAEMON = "require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).unref()";
const experiments = [
  { name: 'quick', command: 'echo score 1', metrics: [SCORE] },
  { name: 'long', command: `node -e "${DAEMON}"; echo so far; touch begun; sleep 600` },
  { name: 'never', command: 'true' },
];
const begun = ({ cwd }) => vi.waitUntil(() => existsSync(join(cwd, 'begun')), { timeout: 100_000 });
const json = async (result) => JSON.parse((await result).stdout);

function expectStoppedHalfway(record, status) {
  expect(record).toMatchObject({ status, teardown: { status: 'clean' } });
  expect(record.trials.map((trial) => trial.status)).toEqual(['succeeded', 'cancelled', 'skipped']);
  expect(record.cases[0].metrics.score.samples).toEqual([1]);
  expect([processesOf(record.id), existsSync(join(tmpdir(), `eksbench-${record.id}`))]).toEqual([[], false]);
}

test('Ctrl-C tears down, keeps what there is, and exits 130', async () => {
  const run = startRun({ experiments });
  await begun(run);
  run.child.kill('SIGINT');
  const { code, record, read } = await run;
  expectStoppedHalfway(record, 'cancelled');
  expect([code, read('long', 'logs/worker-0.log')]).toEqual([130, 'so far\n']);
});

test('a detached run can be watched and cancelled, and a sweep leaves it alone', async () => {
  const run = startRun({ experiments }, { args: ['--detach'] });
  const { id } = (await run).record;
  try {
    await begun(run);
    expect(await json(run.cli('sweep', '--json'))).toEqual([{ runId: id, state: 'running', leftovers: [] }]);
    expect((await json(run.cli('show', id, '--json'))).trials.map(({ status }) => status)).toEqual([
      'succeeded',
      'running',
      'pending',
    ]);
    expect(await json(run.cli('list', '--json'))).toMatchObject([{ id, trials: { total: 3, succeeded: 1 } }]);
    await vi.waitUntil(async () => (await run.cli('logs', id, 'long')).stdout === 'so far\n', { timeout: 60_000 });
  } finally {
    expectStoppedHalfway(await json(run.cli('cancel', id, '--json')), 'cancelled');
  }
});

test('after kill -9, a sweep removes what is left, marks the run failed and keeps its finished trial', async () => {
  const run = startRun({ experiments });
  await begun(run);
  run.child.kill('SIGKILL');
  await run;
  const [{ runId, state }] = await json(run.cli('sweep', '--dry-run', '--json'));
  expect([state, processesOf(runId).length > 0]).toEqual(['dead', true]);
  expect((await run.cli('list')).stderr).toContain(`The process of run ${runId} has gone`);
  expect((await run.cli('sweep')).code).toBe(0);
  expectStoppedHalfway(await json(run.cli('show', runId, '--json')), 'failed');
  expect(await json(run.cli('list', '--json'))).toMatchObject([{ id: runId, status: 'failed' }]);
  expect((await run.cli('sweep')).stdout).toBe('Nothing to sweep.\n');
});

test('a failed `expect` exits 3, and the run has still succeeded', async () => {
  const { code, record } = await startRun({ experiments: [{ ...experiments[0], expect: { score: { min: 2 } } }] });
  expect([code, record.status]).toEqual([3, 'succeeded']);
});

test.each([
  ['a bad config', { experiments: [{ name: 'a', comand: 'touch begun' }] }, 'command'],
  [
    'an unset secret',
    { secrets: { A: { env: 'UNSET_A' } }, experiments: [{ ...experiments[1], secrets: ['A'] }] },
    'UNSET_A is not set',
  ],
  ['a missing source', { source: './absent', experiments }, 'absent is not a folder'],
])('%s exits 2 and starts nothing', async (_, config, message) => {
  const { code, stdout, stderr, cwd } = await startRun(config);
  expect([code, stdout, existsSync(join(cwd, 'begun'))]).toEqual([2, '', false]);
  expect(stderr).toContain(message);
});

test('logs gives a pipe the bytes, and a terminal only text', async () => {
  const log = 'é \x1b[31mred\x1b[0m\x1b]0;title\x07 1%\r9%\b\n';
  const { cli, cwd } = await startRun({ experiments: [{ name: 'a', command: 'cat log' }] }, { files: { log } });
  expect((await cli('logs', 'latest')).stdout).toBe(log);
  const env = { NODE_OPTIONS: '--import=data:text/javascript,process.stdout.isTTY=true' };
  expect((await eksbench(['logs', 'latest'], { cwd, env })).stdout).toBe('é red 1%\r9%\uFFFD\n');
});

test('a terminal that reports no size still shows what is running', async () => {
  const terminal = 'Object.assign(process.stderr,{isTTY:true,rows:0,columns:0})';
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${terminal}` };
  const { stderr } = await startRun({ experiments: [{ name: 'a', command: 'true' }] }, { env });
  expect(stderr).toMatch(/[01]\/[01] trials/);
});

test('results in an S3-compatible store need no region', async () => {
  const server = createServer((_, reply) => reply.end('<ListBucketResult/>')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const env = {
    AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${server.address().port}`,
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: 'absent',
    AWS_REGION: undefined,
  };
  expect(await json(eksbench(['list', '--results', 's3://b/p', '--json'], { cwd: tmpdir(), env }))).toEqual([]);
});

test('parallel trials whose services need one port take turns', async () => {
  const [port] = await freePorts(1);
  const web = { command: ['node', '-e', `require('net').createServer().listen(${port})`], port };
  const { record } = await startRun({
    parallel: 2,
    experiments: [{ name: 'a', services: { web }, command: 'sleep 0.3', repeat: 2 }],
  });
  expect(record.trials.map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
});

test('an unknown run, trial or option exits 2 with one line', async () => {
  const { cli, record } = await startRun({ experiments: [experiments[0]] });
  for (const words of [
    ['run', 'eksbench.json', '--id', record.id],
    ['run', 'eksbench.json', '--id', '../x'],
    ['run', 'eksbench.json', '--results', ''],
    ['cancel', ''],
    ['show', '../..'],
    ['logs', 'latest', 'nope'],
    ['list', '--limit', '0'],
    ['list', '--results', 'eksbench.json/inside'],
  ]) {
    const { code, stderr } = await cli(...words);
    expect([code, stderr.trim().split('\n').length]).toEqual([2, 1]);
  }
});

test('an empty --stack never runs a config for eks on this machine', async () => {
  const { code, stderr, cwd } = await startRun(
    {
      cluster: { nodes: { instanceType: 'c7i.large' } },
      experiments: [{ name: 'a', image: 'x', command: 'touch begun' }],
    },
    { args: ['--stack', ''] },
  );
  expect([code, stderr, existsSync(join(cwd, 'begun'))]).toEqual([
    2,
    expect.stringMatching(/^--stack is empty/),
    false,
  ]);
});

test('plan takes every option of run, and --out - is standard output', async () => {
  const { cli } = await startRun({ experiments: [experiments[0]] });
  expect((await cli('plan', 'eksbench.json', '--detach', '--results', 'x')).code).toBe(0);
  expect((await cli('export', 'latest', '--out', '-')).stdout).toBe((await cli('export', 'latest')).stdout);
});
