import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { beforeAll, expect, it, vi } from 'vitest';
import { asYaml, objectOf, template } from '../../jobs/samples.ts';
import { describeShared } from '../../shared.ts';
import { IMAGE, kubectl, ownNamespace, startOnCluster } from '../cluster.ts';
import { startOperators } from '../operators/controller.ts';
import { LAYER_PATH, serveChart, withDefinitions } from './tools.ts';

const score = [{ name: 'score', pattern: 'score (\\S+)' }];

/** The two ends of a rendezvous, as a real master never ends before its workers have started. */
const MASTER = 'nc -l -p 9 -e true';
const WORKER = 'until nc $MASTER_ADDR 9 </dev/null; do sleep 0.2; done';

/** Runs experiments that must all succeed, and leave nothing. */
async function succeed(experiments, options = {}, settings = {}) {
  const run = await startOnCluster(
    { ...settings, experiments: experiments.map((each) => ({ timeout: '60s', startTimeout: '50s', ...each })) },
    options,
  );
  expect(
    run.record?.trials.map(({ status, reason }) => reason ?? status),
    run.stderr,
  ).toEqual(experiments.map(() => 'succeeded'));
  expect([run.code, run.record.teardown.status]).toEqual([0, 'clean']);
  expect(
    kubectl(['get', 'pods,services,configmaps', '-A', '-o', 'name', '-l', `eksbench.dev/run=${run.record.id}`]),
  ).toBe('');
  return run;
}

describeShared('every kind, through the CLI and the stand-in operators', () => {
  withDefinitions();
  beforeAll(() => startOperators());

  /** The lead serves a page and waits to be read. The other fails at once if the lead's name does not resolve. */
  const exchange = (rank, host) => `
    if [ ${rank} = 0 ]; then mkdir /tmp/www; echo 42 >/tmp/www/n; httpd -fv -p 8080 -h /tmp/www 2>/tmp/seen &
      until grep -q response /tmp/seen; do sleep 0.1; done; sleep 0.3; echo served
    else until wget -qO /tmp/n ${host}:8080/n 2>/tmp/why; do grep 'bad address' /tmp/why && exit 1; sleep 0.1; done
      echo score $(cat /tmp/n); fi`;

  it.each([
    ['job', { replicas: 2, command: exchange('$RANK', '$MASTER_ADDR') }],
    ['pytorchjob', { replicas: 2, command: exchange('$RANK', '$MASTER_ADDR') }],
    ['trainjob', { replicas: 2, command: exchange('$PET_NODE_RANK', '$PET_MASTER_ADDR') }],
    [
      'volcano',
      {
        roles: { master: {}, worker: {} },
        volcano: { plugins: { pytorch: [] } },
        command: exchange('$RANK', '$MASTER_ADDR'),
      },
    ],
  ])('lets the replicas of a %s find each other at the first try', async (kind, experiment) => {
    const run = await succeed([{ name: 'meet', kind, metrics: score, ...experiment }]);
    expect(run.trial('meet').metrics.score.value).toBe(42);
    expect(run.trial('meet').phases.map(({ name }) => name)).toEqual(['Pending', 'Running', 'Completed']);
    expect(readdirSync(run.path('meet', 'logs'))).toHaveLength(2);
  });

  it('starts a PyTorch worker whose master has already ended', async () => {
    const spec = (command, pod) => ({ template: template({ name: 'pytorch', image: IMAGE, command }, pod) });
    const slow = { initContainers: [{ name: 'slow', image: IMAGE, command: ['sleep', '8'] }] };
    const pytorchReplicaSpecs = { Master: spec(['true']), Worker: spec(['echo', 'score 2'], slow) };
    const files = { 'job.yaml': asYaml([objectOf('pytorchjob', { pytorchReplicaSpecs })]) };
    const run = await succeed([{ name: 'alone', manifest: 'job.yaml', metrics: score }], { files });
    expect(run.trial('alone').metrics.score.value).toBe(2);
  });

  it('names a spec that the operator rejects only in an event, and goes on', async () => {
    const mpiReplicaSpecs = { Launcher: { template: template({ image: IMAGE }) } };
    const job = objectOf('mpijob', { runPolicy: { activeDeadlineSeconds: -1 }, mpiReplicaSpecs });
    const experiments = [
      { name: 'invalid', manifest: 'job.yaml', startTimeout: '60s' },
      { name: 'next', command: 'true' },
    ];
    const { trial, stderr } = await startOnCluster({ experiments }, { files: { 'job.yaml': asYaml([job]) } });
    expect(trial('invalid').reason, stderr).toMatch(/^spec rejected by the operator: .*activeDeadlineSeconds/);
    expect(trial('next').status).toBe('succeeded');
  });

  it('keeps what a worker writes after its master has ended (field failure 24)', async () => {
    const roles = {
      master: { command: `${MASTER}; echo done` },
      worker: { command: `${WORKER}; sleep 4; echo score 7; echo late >$EKSBENCH_OUTPUT/part` },
    };
    const run = await succeed([{ name: 'late', kind: 'pytorchjob', cleanPodPolicy: 'Running', roles, metrics: score }]);
    expect(run.trial('late').metrics.score.value).toBe(7);
    expect(run.read('late', 'output/worker-0/part')).toBe('late\n');
  });

  it('fails when a worker does after its master succeeded, or when the output is missing (field failure 24)', async () => {
    const roles = { master: { command: `${MASTER}; echo score 1` }, worker: { command: `${WORKER}; sleep 3; exit 3` } };
    const experiments = [
      { name: 'worker', kind: 'pytorchjob', roles, metrics: score },
      { name: 'silent', kind: 'pytorchjob', command: 'true', metrics: score },
    ];
    const { trial } = await startOnCluster({ experiments });
    expect(trial('worker')).toMatchObject({ status: 'failed', failure: { replica: 'worker-0' } });
    expect(trial('silent').status).toBe('invalid');
  });

  const completes = [{ event: 'TaskCompleted', action: 'CompleteJob' }];
  it.each([
    ['tfjob', { cleanPodPolicy: 'All' }, {}],
    ['volcano', { volcano: { minAvailable: 3, plugins: { tensorflow: [] } } }, { policies: completes }],
  ])('ends a %s with its workers, and keeps the parameter server’s log', async (kind, options, worker) => {
    const meet = `ps=$(echo "$TF_CONFIG" | sed 's/.*"ps":."//; s/:.*//'); until nc $ps 9 </dev/null; do sleep 0.2; done`;
    const roles = {
      ps: { command: `echo "$TF_CONFIG"; while :; do ${MASTER}; done` },
      worker: { replicas: 2, resources: 'cpu=0.1,memory=64Mi', command: `${meet}; echo score 5`, ...worker },
    };
    const run = await succeed([{ name: 'ps', kind, roles, metrics: [{ ...score[0], across: 'sum' }], ...options }]);
    expect(run.trial('ps').metrics.score.value).toBe(10);
    expect(JSON.parse(run.read('ps', 'logs/ps-0.log'))).toMatchObject({
      task: { type: 'ps', index: 0 },
      cluster: { worker: { length: 2 } },
    });
  });

  it('counts the restart that a Volcano policy allows after an eviction', async () => {
    const volcano = { policies: [{ event: 'PodEvicted', action: 'RestartJob' }] };
    const namespace = ownNamespace();
    const command = 'trap "exit 143" TERM; until [ -e /tmp/go ]; do sleep 0.2; done; echo score 3';
    const experiment = { name: 'evicted', kind: 'volcano', replicas: 2, volcano, command, metrics: score };
    const running = succeed([{ ...experiment, timeout: '150s' }], {}, { namespace });
    const pairBesides = (uids) => {
      const pair = () => {
        const pods = JSON.parse(kubectl(['-n', namespace, 'get', 'pods', '-o', 'json']))
          .items.filter(({ metadata, status }) => status.phase === 'Running' && !uids.includes(metadata.uid))
          .map(({ metadata }) => metadata);
        return pods.length === 2 && pods;
      };
      return vi.waitUntil(pair, { timeout: 90_000, interval: 300 });
    };
    const first = await pairBesides([]);
    kubectl(['-n', namespace, 'delete', 'pod', first[1].name, '--wait=false']);
    for (const { name } of await pairBesides(first.map(({ uid }) => uid))) {
      // The container's exit can take the exec with it.
      spawnSync('kubectl', ['-n', namespace, 'exec', name, '--', 'touch', '/tmp/go']);
    }
    const trial = (await running).trial('evicted');
    expect(trial.restarts).toBeGreaterThan(0);
    expect(trial.metrics.score.value).toBe(3);
  });

  it('runs tasks, and passes env as text', async () => {
    const env = { TEXT: '$(HOME) $$ "x"' };
    const run = await succeed([{ name: 'tasks', tasks: 5, replicas: 3, env, command: 'sleep 1; echo "$RANK $TEXT"' }]);
    expect(run.trial('tasks').metrics.tasks_per_sec.value).toBeGreaterThan(0);
    expect(run.read('tasks', 'logs/worker-4.log')).toBe(`4 ${env.TEXT}\n`);
  });

  it('runs a user’s JobSet with its companions, under the trial’s names', async () => {
    const job = (name, script, more) => {
      const container = {
        image: IMAGE,
        command: ['sh', '-c', script],
        envFrom: [{ configMapRef: { name: 'settings' } }],
      };
      return { name, template: { spec: { template: template(container) } }, ...more };
    };
    const objects = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { N: '$SIZE' } },
      objectOf('jobset', {
        replicatedJobs: [
          job('fetch', 'echo fetched'),
          job(
            'work',
            'until nslookup -type=a train-work-1-0.train.$NS.svc.cluster.local; do sleep 1; done; echo score $N',
            {
              replicas: 2,
              dependsOn: [{ name: 'fetch', status: 'Complete' }],
            },
          ),
        ],
      }),
    ];
    objects[1].spec.replicatedJobs[1].template.spec.template.spec.containers[0].env = [
      { name: 'NS', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
    ];
    const experiment = {
      name: 'own',
      manifest: 'set.yaml',
      vars: { SIZE: 9 },
      metrics: [{ ...score[0], role: 'work', across: 'sum' }],
    };
    const run = await succeed([experiment], { files: { 'set.yaml': asYaml(objects) } });
    expect(run.trial('own').metrics.score.value).toBe(18);
    expect(run.read('own', 'logs/fetch-0.log')).toBe('fetched\n');
  });

  it('benchmarks a container, a chart and a manifest as services', async () => {
    const serve = (n) =>
      `mkdir /tmp/www; echo ${n} >/tmp/www/index.html; sleep 2; echo serving; exec httpd -f -p 8000 -h /tmp/www`;
    const labels = { app: 'own' };
    const pod = template({
      image: IMAGE,
      command: ['sh', '-c', serve(100)],
      readinessProbe: { tcpSocket: { port: 8000 }, periodSeconds: 1 },
    });
    const manifest = asYaml([
      { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'own', labels }, ...pod },
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'own' },
        spec: { selector: labels, ports: [{ port: 81, targetPort: 8000 }] },
      },
    ]);
    const services = {
      box: { image: IMAGE, command: serve(1), port: 8000, ready: '/' },
      chart: { helm: { ...(await serveChart(IMAGE)), values: { greeting: '10' } } },
      own: { manifest: 'own.yaml' },
    };
    const sum = ['BOX', 'CHART', 'OWN'].map((name) => `$(wget -qO- $${name}_HOST:$${name}_PORT)`).join(' + ');
    const experiment = { name: 'client', services, command: `echo score $((${sum}))`, metrics: score };
    const run = await succeed([experiment], { files: { 'own.yaml': manifest }, env: { PATH: LAYER_PATH } });
    expect(run.trial('client').metrics.score.value).toBe(111);
    const logs = readdirSync(run.path('client', 'logs')).filter((file) => file.startsWith('service-'));
    expect(logs.map((file) => run.read('client', `logs/${file}`))).toEqual(Array(3).fill('serving\n'));
  });
});
