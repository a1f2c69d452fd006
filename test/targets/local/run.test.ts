import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePorts } from '../../../lib/targets/local/network.ts';
import { processesOf } from '../../../lib/targets/local/processes.ts';
import { eksbench, folderWith, SCORE, startRun } from '../../cli/cli.ts';

test('the example trains one model on replicas that exchange gradients', async () => {
  const cwd = folderWith();
  const config = join(import.meta.dirname, '../../../examples/local-training/eksbench.yaml');
  const { code, stdout } = await eksbench(['run', config, '--set', 'steps=40', '--json'], { cwd });
  const { trials } = JSON.parse(stdout);
  expect(trials.map(({ params, repeat }) => `${params.replicas}/${repeat}`)).toEqual([
    '1/0',
    '2/0',
    '1/1',
    '2/1',
    '1/2',
    '2/2',
  ]);
  const logs = await eksbench(['logs', 'latest'], { cwd });
  const sums = (world) =>
    new Set([...logs.stdout.matchAll(RegExp(`of ${world} ends with weight sum (\\S+)`, 'g'))].map(([, sum]) => sum));
  expect([sums(1).size, sums(2).size, code]).toEqual([1, 1, 0]);
  expect(sums(1)).not.toEqual(sums(2));
});

test('each way to fail gives its reason, and stops no other experiment', async () => {
  const { code, record, trial, read } = await startRun({
    experiments: [
      { name: 'exits', replicas: 2, command: '[ $RANK = 0 ] && sleep 600; echo boom > /dev/stderr; exit 7' },
      { name: 'absent', command: ['no-such-program'] },
      { name: 'killed', command: 'kill -9 $$' },
      { name: 'slow', command: "trap '' TERM; sleep 600", timeout: '1s' },
      { name: 'stalls', command: 'sleep 600', stallTimeout: '1s' },
      { name: 'mute', command: 'echo nothing', metrics: [SCORE] },
      { name: 'fine', command: 'echo a; echo b >&2; printf "score 41.5"', metrics: [SCORE] },
    ],
  });
  expect(record.trials.map(({ status, reason }) => [status, reason])).toEqual([
    ['failed', 'worker-1 ended with exit code 7'],
    ['failed', 'worker-0 ended with exit code 127 (command not found)'],
    ['failed', 'worker-0 ended with exit code 137 (SIGKILL)'],
    ['timed-out', 'timed out after 1 s'],
    ['timed-out', 'stalled: no output from any replica for 1 s'],
    ['invalid', expect.stringContaining('score: no log line matches')],
    ['succeeded', null],
  ]);
  expect(trial('exits').failure).toEqual({ replica: 'worker-1', lastLines: ['boom'] });
  expect(trial('fine').metrics).toEqual({ score: { value: 41.5, unit: '', better: 'higher' } });
  expect(read('fine', 'logs/worker-0.log')).toBe('a\nb\nscore 41.5');
  expect([code, record.status, record.teardown.status, processesOf(record.id)]).toEqual([1, 'failed', 'clean', []]);
  expect(record.reason).toContain('exit code 7');
});

test('roles, tasks, restarts, services, storage and outputs work as on a cluster', async () => {
  const [port] = await freePorts(1);
  const serve = `require('http').createServer((_, r) => r.end('score 7')).listen(${port}, '127.0.0.1'); console.log('up')`;
  const ask = 'fetch(`http://${process.env.API_HOST}:${process.env.API_PORT}`).then((r) => r.text()).then(console.log)';
  const { code, trial, read, record } = await startRun(
    {
      storage: { data: { folder: 'data' } },
      experiments: [
        {
          name: 'torch',
          kind: 'pytorchjob',
          replicas: 3,
          command: 'echo score $RANK',
          metrics: [{ ...SCORE, across: 'sum' }],
        },
        {
          name: 'tf',
          kind: 'tfjob',
          command: 'echo $TF_CONFIG',
          roles: { ps: { replicas: 1, command: 'sleep 600' }, worker: { replicas: 2 } },
        },
        { name: 'tasks', tasks: 12, replicas: 4, command: 'echo $JOB_COMPLETION_INDEX' },
        {
          name: 'again',
          metrics: [SCORE],
          roles: { worker: { restartPolicy: 'OnFailure' } },
          command: '[ -e once ] || { touch once; echo score 1; exit 1; }; echo score 9',
        },
        {
          name: 'client',
          services: { api: { command: ['node', '-e', serve], port, ready: '/' } },
          command: ['node', '-e', ask],
          metrics: [SCORE],
        },
        {
          name: 'file',
          command: 'mkdir $EKSBENCH_OUTPUT/a; cp $EKSBENCH_DATA/r.json $EKSBENCH_OUTPUT/a',
          metrics: [{ name: 'x', file: 'a/r.json', path: 'x' }],
        },
        {
          name: 'daemon',
          command: [
            'node',
            '-e',
            "require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).unref()",
          ],
        },
      ],
    },
    { files: { 'data/r.json': '{"x": 2.5}' } },
  );
  expect(record.reason).toBeNull();
  expect(trial('torch').metrics.score.value).toBe(3);
  expect(JSON.parse(read('tf', 'logs/worker-1.log'))).toMatchObject({
    cluster: { ps: { length: 1 } },
    task: { type: 'worker', index: 1 },
  });
  expect([read('tasks', 'logs/worker-11.log'), trial('tasks').metrics.tasks_per_sec.value > 0]).toEqual(['11\n', true]);
  expect(trial('again')).toMatchObject({ restarts: 1, metrics: { score: { value: 9 } } });
  expect([trial('client').metrics.score.value, read('client', 'logs/service-api.log')]).toEqual([7, 'up\n']);
  expect([trial('file').metrics.x.value, read('file', 'output/worker-0/a/r.json')]).toEqual([2.5, '{"x": 2.5}']);
  expect([code, processesOf(record.id)]).toEqual([0, []]);
});

test('locked folders and odd file names are kept and removed, and do not stop the run', async () => {
  const locked = 'mkdir -p a/b; echo 1 > a/b/c; chmod 0 a/b; chmod 555 a';
  // macOS refuses such a name itself.
  const latin1 = `{ echo 2 > "$(printf 'caf\\351')"; } 2>/dev/null || echo 2 > "$(printf 'caf\\357\\277\\275')"`;
  const { code, read, record } = await startRun({
    experiments: [
      { name: 'odd', command: `cd $EKSBENCH_OUTPUT; ${locked}; ${latin1}` },
      { name: 'next', command: 'true' },
    ],
  });
  expect([code, record.teardown.status]).toEqual([0, 'clean']);
  expect(['a/b/c', 'caf\uFFFD'].map((file) => read('odd', `output/worker-0/${file}`))).toEqual(['1\n', '2\n']);
});

test('a command that ends at once never loses its output', async () => {
  const { record } = await startRun({
    experiments: [{ name: 'a', command: 'echo score 1', repeat: 300, metrics: [SCORE] }],
  });
  expect(record.cases[0].metrics.score.samples).toEqual(Array(300).fill(1));
});

test('a command that is stopped may still say so', async () => {
  const command = "trap 'echo stopped; exit' TERM; sleep 600 & wait";
  const { read } = await startRun({ experiments: [{ name: 'a', command, timeout: '1s' }] });
  expect(read('a', 'logs/worker-0.log')).toBe('stopped\n');
});

test('a log of several parts arrives byte for byte', async () => {
  const { read, trial } = await startRun({
    experiments: [{ name: 'big', command: 'seq 3000000; echo score 1', metrics: [SCORE] }],
  });
  const expected = `${Array.from({ length: 3e6 }, (_, index) => index + 1).join('\n')}\nscore 1\n`;
  expect([trial('big').status, read('big', 'logs/worker-0.log') === expected]).toEqual(['succeeded', true]);
});

test('a secret reaches only the job that names it, is parsed, and is stored nowhere', async () => {
  const leak = 'echo score $PIN; printf %s $TOKEN | base64; echo $TOKEN | tee $EKSBENCH_OUTPUT/$TOKEN.txt';
  const { cwd, trial, read, stdout, stderr } = await startRun(
    {
      secrets: { TOKEN: { env: 'MY_TOKEN' }, PIN: { env: 'MY_PIN' }, UNUSED: { env: 'MY_UNUSED' } },
      experiments: [
        { name: 'named', secrets: ['TOKEN', 'PIN'], command: leak, metrics: [SCORE] },
        { name: 'fails', secrets: ['TOKEN'], command: 'echo bad $TOKEN; exit 1' },
        { name: 'other', command: 'echo "[$TOKEN$MY_TOKEN$MY_UNUSED]"' },
      ],
    },
    { env: { MY_TOKEN: 'planted-value', MY_PIN: '4242', MY_UNUSED: 'planted-too' } },
  );
  expect([trial('named').metrics.score.value, read('named', 'logs/worker-0.log')]).toEqual([
    4242,
    'score ***\n***\n***\n',
  ]);
  expect([trial('fails').failure.lastLines, read('other', 'logs/worker-0.log')]).toEqual([['bad ***'], '[]\n']);
  const paths = readdirSync(cwd, { recursive: true }).map((path) => join(cwd, path));
  const stored = paths.filter((path) => statSync(path).isFile()).map((path) => path + readFileSync(path));
  expect([...stored, stdout, stderr].join()).not.toContain('planted');
});

test('`parallel` lets trials overlap', async () => {
  const command = 'touch ${{ matrix.own }}; until [ -e a ] && [ -e b ]; do sleep 0.05; done';
  const { code, record } = await startRun({
    parallel: 2,
    experiments: [{ name: 'meet', command, matrix: { own: ['a', 'b'] }, repeat: 2, timeout: '60s' }],
  });
  expect([code, record.trials.length]).toEqual([0, 4]);
});
