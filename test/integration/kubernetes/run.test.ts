import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { IMAGE, kubectl, LAB, objectsOfRun, ownNamespace, startOnCluster } from '../cluster.ts';

const score = { name: 'score', pattern: 'score (\\S+)', better: 'higher' };
const fromFile = { name: 'rate', file: 'result.json', path: 'rate', better: 'higher' };

describe('a run on target kubernetes', () => {
  it('runs replicas that talk to each other, records them, and leaves nothing', async () => {
    const talk = `if [ $RANK = 0 ]; then echo "score $(nc -l -p $MASTER_PORT -e /bin/true; echo 41.5)"; printf 'no newline'
      else until nc $MASTER_ADDR $MASTER_PORT; do sleep 0.2; done; echo reached; fi`;
    const run = await startOnCluster({
      experiments: [
        {
          name: 'pair',
          replicas: 2,
          gpus: 8,
          command: talk,
          metrics: [score],
          nodes: { instanceType: 'p4d.24xlarge' },
          efa: false,
          when: { target: ['kubernetes'] },
        },
      ],
    });
    expect(run.code, run.stderr).toBe(0);
    const trial = run.trial('pair');
    expect(trial).toMatchObject({
      status: 'succeeded',
      restarts: 0,
      instanceType: null,
      metrics: { score: { value: 41.5 } },
    });
    expect(trial.phases.map(({ name }) => name)).toEqual(['Pending', 'Running', 'Completed']);
    expect(trial.environment).toMatchObject({
      image: IMAGE,
      imageDigest: expect.stringMatching(/^sha256:/),
      kubernetes: expect.stringMatching(/^v1\./),
    });
    expect(run.read('pair', 'logs/worker-0.log')).toBe('score 41.5\nno newline');
    expect(run.read('pair', 'logs/worker-1.log')).toMatch(/reached\n$/);
    expect(new Set(run.read('pair', 'events').match(/(?<=Successfully assigned .* to ).*/g)).size).toBe(2);
    const kinds = parseAllDocuments(run.read('pair', 'manifest.yaml')).map((document) => document.get('kind'));
    expect(kinds).toEqual(['Service', 'Job']);
    expect(run.record.teardown).toEqual({ status: 'clean', leftovers: [] });
    expect(objectsOfRun(run.record.id)).toEqual([]);
  });

  it("delivers the source and keeps outputs with only the job's own image, for a string and for a list", async () => {
    const data = randomBytes(5 * 2 ** 20);
    const script = `cd "$(dirname "$0")"; out=$EKSBENCH_OUTPUT; mkdir -p "$out/deep/a b"; cp data.bin "$out/deep/a b/.copy"
      ln -s /etc/passwd "$out/link"; : >"$out/empty"; echo "{\\"rate\\": 1$RANK}" >"$out/result.json"`;
    const run = await startOnCluster(
      {
        source: './src',
        experiments: [
          { name: 'string', command: 'sh job.sh', metrics: [fromFile] },
          {
            name: 'list',
            command: ['busybox', 'sh', 'job.sh'],
            replicas: 2,
            metrics: [{ ...fromFile, across: 'sum' }],
          },
          { name: 'failing', command: 'echo clue >$EKSBENCH_OUTPUT/core; exit 1' },
        ],
      },
      { files: { 'src/job.sh': script, 'src/data.bin': data } },
    );
    expect(run.trial('string').metrics.rate?.value, run.stderr).toBe(10);
    expect(run.trial('list').metrics.rate?.value, run.stderr).toBe(21);
    const sha = (bytes) => createHash('sha256').update(bytes).digest('hex');
    expect(sha(readFileSync(run.path('list', 'output/worker-1/deep/a b/.copy')))).toBe(sha(data));
    expect(readdirSync(run.path('string', 'output/worker-0')).sort()).toEqual(['deep', 'empty', 'result.json']);
    expect(run.read('failing', 'output/worker-0/core')).toBe('clue\n');
    expect(run.read('list', 'manifest.yaml')).not.toMatch(/hostPath|privileged|public\.ecr\.aws/);
  });

  it.skipIf(!LAB)('turns to the helper image for an image with no shell, and only for that', async () => {
    const command = ['/bin/busybox', 'cp', 'result.json', '/eksbench/output/'];
    const run = await startOnCluster(
      {
        source: './src',
        mirror: { helperImage: IMAGE },
        experiments: [{ name: 'bare', image: 'localhost/no-shell:1', command, repeat: 2, metrics: [fromFile] }],
      },
      { files: { 'src/result.json': '{"rate": 7}' } },
    );
    expect(
      run.record.trials.map(({ metrics }) => metrics.rate?.value),
      run.stderr,
    ).toEqual([7, 7]);
    expect(run.read('bare', 'manifest.yaml')).toContain(`name: zz-eksbench-keeper\n          image: ${IMAGE}`);
  });

  it('starts a service before each trial, keeps its log, and fails the trial if it dies', async () => {
    const serve = 'sleep 2; echo "score 3" >/tmp/page; echo serving; httpd -f -p 8000 -h /tmp';
    const web = (command) => ({ web: { image: IMAGE, command, port: 8000, ready: '/page' } });
    const run = await startOnCluster({
      experiments: [
        {
          name: 'served',
          services: web(serve),
          command: 'wget -qO- $WEB_HOST:$WEB_PORT/page',
          metrics: [score],
          repeat: 2,
        },
        { name: 'dies', services: web(`${serve} & sleep 8; echo goodbye`), command: 'sleep 600' },
        { name: 'stillborn', services: web('echo bad flag; exit 2'), command: 'true' },
      ],
    });
    const served = run.record.trials.filter(({ experiment }) => experiment === 'served');
    expect(
      served.map(({ metrics }) => metrics.score?.value),
      run.stderr,
    ).toEqual([3, 3]);
    expect(run.read('served', 'logs/service-web.log')).toBe('serving\n');
    expect(run.trial('dies')).toMatchObject({ status: 'failed', failure: { replica: 'service-web' } });
    expect(run.trial('stillborn')).toMatchObject({
      reason: expect.stringContaining('exit code 2'),
      failure: { replica: 'service-web', lastLines: ['bad flag'] },
    });
  });

  it('runs tasks a few at a time, with and without outputs, and one failed task fails the trial', async () => {
    const run = await startOnCluster({
      experiments: [
        { name: 'quick', tasks: 12, replicas: 4, command: 'echo task $RANK' },
        { name: 'writing', tasks: 4, replicas: 2, command: 'echo $RANK >$EKSBENCH_OUTPUT/rank' },
        { name: 'flawed', tasks: 6, replicas: 2, command: '[ $RANK != 3 ]' },
      ],
    });
    expect(run.trial('quick').metrics.tasks_per_sec?.value, run.stderr).toBeGreaterThan(0);
    for (let task = 0; task < 12; task++) expect(run.read('quick', `logs/worker-${task}.log`)).toBe(`task ${task}\n`);
    for (let task = 0; task < 4; task++) expect(run.read('writing', `output/worker-${task}/rank`)).toBe(`${task}\n`);
    expect(run.trial('flawed')).toMatchObject({ status: 'failed', failure: { replica: 'worker-3' } });
  });

  it('gives jobs their secrets, and no saved file holds a value', async () => {
    const namespace = ownNamespace();
    const [token, password] = [randomBytes(12).toString('hex'), `p@ss/${randomBytes(8).toString('hex')}`];
    kubectl(['-n', namespace, 'create', 'secret', 'generic', 'db', `--from-literal=password=${password}`]);
    const leak =
      'echo $TOKEN $DB; printf %s $TOKEN | base64; echo $DB >$EKSBENCH_OUTPUT/leak; echo score $((${#TOKEN} + ${#DB}))';
    const run = await startOnCluster(
      {
        secrets: { TOKEN: { env: 'PLANTED' }, DB: { existing: { name: 'db', key: 'password', namespace } } },
        experiments: [
          { name: 'given', secrets: ['TOKEN', 'DB'], command: leak, metrics: [score] },
          { name: 'denied', command: 'echo "[$TOKEN]"' },
          { name: 'failing', secrets: ['TOKEN'], command: 'echo $TOKEN; exit 1' },
        ],
      },
      { env: { PLANTED: token } },
    );
    expect(run.trial('given').metrics.score?.value, run.stderr).toBe(token.length + password.length);
    expect(run.read('denied', 'logs/worker-0.log')).toBe('[]\n');
    const saved = readdirSync(join(run.cwd, 'results'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
    for (const value of [token, password, btoa(token)])
      expect([run.stdout, run.stderr, ...saved].join()).not.toContain(value);
  });
});

describe('the preflight', () => {
  const experiments = [{ name: 'never', command: 'true' }];

  it('refuses at once when there is no kubeconfig to read', async () => {
    const run = await startOnCluster({ experiments }, { env: { KUBECONFIG: '/nonexistent/config' } });
    expect([run.code, run.stderr]).toEqual([2, expect.stringContaining('cannot read the kubeconfig')]);
  });

  it('names what the user may not do, and lets someone confined to a namespace run there', async () => {
    const namespace = ownNamespace();
    kubectl(['-n', namespace, 'create', 'serviceaccount', 'user']);
    const resources = '--resource=pods,pods/log,pods/exec,jobs,configmaps';
    kubectl(['-n', namespace, 'create', 'role', 'user', '--verb=*', resources]);
    kubectl(['-n', namespace, 'create', 'rolebinding', 'user', '--role=user', `--serviceaccount=${namespace}:user`]);
    const config = JSON.parse(kubectl(['config', 'view', '--minify', '--flatten', '-o', 'json']));
    config.users[0].user = { token: kubectl(['-n', namespace, 'create', 'token', 'user']).trim() };
    const as = { files: { kubeconfig: JSON.stringify(config) }, env: { KUBECONFIG: 'kubeconfig' } };

    const refused = await startOnCluster({ experiments }, as);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('may not create namespaces')]);
    const pair = await startOnCluster({ namespace, experiments: [{ ...experiments[0], replicas: 2 }] }, as);
    expect([pair.code, pair.stderr]).toEqual([2, expect.stringContaining('may not create services')]);
    const confined = await startOnCluster(
      { namespace, experiments: [{ name: 'ok', command: 'echo score 1', metrics: [score] }] },
      as,
    );
    expect(confined.code, confined.stderr).toBe(0);
    expect(existsSync(confined.path('ok', 'logs/worker-0.log'))).toBe(true);
  });
});
