import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { IMAGE, kubectl, LAB, objectsOfRun, ownNamespace, runningPod, startOnCluster } from '../cluster.ts';

const job = (container, { spec = {}, pod = {}, beside = [] } = {}) =>
  stringify({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'mine' },
    spec: {
      ...spec,
      template: {
        spec: { restartPolicy: 'Never', ...pod, containers: [{ name: 'work', image: IMAGE, ...container }, ...beside] },
      },
    },
  });
const EAT_MEMORY = 'tail /dev/zero';

describe('a failure is named, and the other experiments go on', () => {
  it('when a replica dies', async () => {
    const small = { memory: '32Mi' };
    const run = await startOnCluster({
      experiments: [
        {
          name: 'exit',
          replicas: 2,
          command: `[ $RANK = 0 ] && { echo waiting; nc -l -p 7 -e /bin/true; sleep 600; }
            until nc $MASTER_ADDR 7 2>/dev/null; do sleep 1; done; sleep 3; echo last words; exit 3`,
        },
        { name: 'oom', resources: small, command: `echo loading; exec ${EAT_MEMORY}` },
        // Field failure 18: the rank is killed under a parent that lives on, and another replica reports the error.
        {
          name: 'hidden-oom',
          replicas: 2,
          resources: small,
          command: `[ $RANK = 0 ] && { nc -l -p 7 -e /bin/true; exit 1; }
            ${EAT_MEMORY}; until nc $MASTER_ADDR 7; do sleep 1; done; sleep 600`,
        },
        { name: 'no-program', command: ['no-such-program'] },
        { name: 'fine', command: 'true' },
      ],
    });
    expect(run.code).toBe(1);
    expect(run.trial('exit')).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('exit code 3'),
      failure: { replica: 'worker-1', lastLines: ['last words'] },
    });
    // Field failure 20: the Job would delete the survivor, and its log with it.
    expect(run.read('exit', 'logs/worker-0.log')).toBe('waiting\n');
    expect(run.trial('oom')).toMatchObject({
      reason: expect.stringContaining('OOMKilled'),
      failure: { lastLines: ['loading'] },
    });
    expect(run.trial('hidden-oom')).toMatchObject({
      reason: expect.stringContaining('OOMKilled'),
      failure: { replica: 'worker-1' },
    });
    expect(run.trial('no-program').reason).toMatch(/never started.*no-such-program.*not found/);
    expect(run.trial('fine').status).toBe('succeeded');
    expect(objectsOfRun(run.record.id)).toEqual([]);
  });

  it('when it cannot start', async () => {
    const secretRef = { name: 'KEY', valueFrom: { secretKeyRef: { name: 'absent', key: 'key' } } };
    const sh = { command: ['sh', '-c', 'true'] };
    const run = await startOnCluster(
      {
        parallel: 8,
        secrets: { DB: { existing: { name: 'no-such-secret', key: 'password' } } },
        experiments: [
          // Field failure 17: the Job would stay pending for ever.
          { name: 'image', image: 'registry.invalid/none:1', command: 'true' },
          { name: 'secret', secrets: ['DB'], command: 'true' },
          { name: 'own-secret', manifest: 'secret.yaml' },
          { name: 'too-big', resources: { cpu: 4000 }, command: 'true' },
          { name: 'never', manifest: 'never.yaml', startTimeout: '5s' },
          { name: 'rejected', manifest: 'rejected.yaml' },
          { name: 'typo', manifest: 'typo.yaml' },
        ],
      },
      {
        files: {
          'secret.yaml': job({ ...sh, env: [secretRef] }),
          'never.yaml': job(sh, { pod: { schedulerName: 'nobody' } }),
          'rejected.yaml': job({ ...sh, ports: [{ containerPort: 70_000 }] }),
          'typo.yaml': job({ ...sh, workingdir: '/' }),
        },
      },
    );
    expect(Object.fromEntries(run.record.trials.map(({ experiment, reason }) => [experiment, reason]))).toEqual({
      image: expect.stringMatching(/image registry.invalid\/none:1 cannot be pulled/),
      secret: expect.stringMatching(/missing secret DB.*no-such-secret/),
      'own-secret': expect.stringMatching(/missing secret.*"absent" not found/),
      'too-big': expect.stringMatching(/unschedulable.*Insufficient cpu/),
      never: expect.stringMatching(/never started within 5 s/),
      rejected: expect.stringMatching(/spec rejected.*70000/),
      typo: expect.stringMatching(/spec rejected.*workingdir/),
    });
    expect(run.read('too-big', 'events')).toContain('FailedScheduling');
  });

  it('when an init container fails', async () => {
    const fetch = { name: 'fetch', image: IMAGE, command: ['sh', '-c', 'echo no such dataset; exit 4'] };
    const files = { 'init.yaml': job({ command: ['sh', '-c', 'true'] }, { pod: { initContainers: [fetch] } }) };
    const run = await startOnCluster({ experiments: [{ name: 'init', manifest: 'init.yaml' }] }, { files });
    expect(run.trial('init'), run.stderr).toMatchObject({
      reason: expect.stringContaining('container fetch failed with exit code 4'),
      failure: { replica: 'worker-0', lastLines: ['no such dataset'] },
    });
  });

  it('when an extra container fails, and every container’s log is kept', async () => {
    const sh = (name, script) => ({ name, image: IMAGE, command: ['sh', '-c', script] });
    const initContainers = [
      sh('fetch', 'echo fetched'),
      { ...sh('proxy', 'echo score 1; exec sleep 600'), restartPolicy: 'Always' },
    ];
    const files = {
      'fine.yaml': job(sh('work', 'sleep 3; echo score 2'), { pod: { initContainers } }),
      'broken.yaml': job(sh('work', 'exec sleep 600'), { beside: [sh('server', 'echo bad flag; exit 5')] }),
    };
    const metrics = [{ name: 'score', pattern: 'score (\\S+)', across: 'sum' }];
    const experiments = ['fine', 'broken'].map((name) => ({ name, manifest: `${name}.yaml`, metrics }));
    const run = await startOnCluster({ experiments }, { files });
    expect(run.trial('fine').metrics.score?.value, run.stderr).toBe(2);
    expect(run.read('fine', 'logs/worker-0.fetch.log')).toBe('fetched\n');
    expect(run.read('fine', 'logs/worker-0.proxy.log')).toBe('score 1\n');
    expect(run.trial('broken').reason).toContain('container server failed with exit code 5');
    expect(run.read('broken', 'logs/worker-0.server.log')).toBe('bad flag\n');
  });

  it('when a quota admits only some of the replicas', async () => {
    const namespace = ownNamespace();
    kubectl(['-n', namespace, 'create', 'quota', 'one', '--hard=pods=1']);
    kubectl(['-n', namespace, 'wait', 'quota/one', '--for=jsonpath={.status.used.pods}=0', '--timeout=90s']);
    const experiments = [{ name: 'half', replicas: 2, command: 'exec sleep 600', startTimeout: '30s' }];
    const run = await startOnCluster({ namespace, experiments });
    expect(run.trial('half'), run.stderr).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('exceeded quota'),
    });
  });

  it('when it runs too long, falls silent, or is failed by its controller', async () => {
    const run = await startOnCluster(
      {
        parallel: 3,
        experiments: [
          { name: 'slow', timeout: '3s', command: 'while :; do echo step; sleep 0.2; done' },
          { name: 'silent', stallTimeout: '3s', command: 'echo begun; sleep 600' },
          { name: 'deadline', manifest: 'deadline.yaml' },
        ],
      },
      {
        files: {
          'deadline.yaml': job(
            { command: ['sh', '-c', 'echo begun; exec sleep 600'] },
            { spec: { activeDeadlineSeconds: 10 } },
          ),
        },
      },
    );
    expect(run.trial('slow')).toMatchObject({
      status: 'timed-out',
      reason: expect.stringContaining('timed out after 3 s'),
    });
    expect(run.trial('silent')).toMatchObject({
      reason: expect.stringContaining('stalled'),
      failure: { lastLines: ['begun'] },
    });
    expect(run.trial('deadline').reason).toMatch(/deadline/);
    expect(run.read('deadline', 'logs/worker-0.log')).toBe('begun\n');
  });

  it('when its pod is evicted', async () => {
    const namespace = ownNamespace();
    const started = startOnCluster({ namespace, experiments: [{ name: 'evicted', command: 'echo begun; sleep 600' }] });
    const { name } = (await runningPod(namespace)).metadata;
    const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
    kubectl(['create', '--raw', `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, '-f', '-'], eviction);
    const { trial } = await started;
    expect(trial('evicted')).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('evicted: '),
      failure: { lastLines: ['begun'] },
    });
  });

  it.skipIf(!LAB || process.env.EKSBENCH_KUBECONFIG)('when its node is lost', { timeout: 300_000 }, async () => {
    const namespace = ownNamespace();
    const started = startOnCluster({ namespace, experiments: [{ name: 'lost', command: 'echo begun; sleep 600' }] });
    const { nodeName } = (await runningPod(namespace)).spec;
    await expect.poll(() => kubectl(['-n', namespace, 'logs', '-l', 'eksbench.dev/trial'])).toBe('begun\n');
    const [lab] = readFileSync(`${LAB}/pids`, 'utf8').split('\n');
    const link = (state) => execFileSync('nsenter', ['-t', lab, '-n', 'ip', 'link', 'set', nodeName, state]);
    onTestFinished(() => {
      link('up');
      kubectl(['wait', '--for=condition=Ready', 'nodes', '--all', '--timeout=120s']);
    }, 150_000);
    link('down');
    const run = await started;
    expect(run.trial('lost')).toMatchObject({
      status: 'interrupted',
      reason: expect.stringContaining(`node lost: ${nodeName}`),
    });
    expect(run.record.teardown.status).toBe('clean');
  });
});

describe('a restart that the user allowed', () => {
  it('is counted, and only the last attempt gives the number', async () => {
    const metrics = [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }];
    const again = 'f=$EKSBENCH_OUTPUT/tried; [ -e $f ] && { echo score 2; exit; }; touch $f; echo score 100; exit 1';
    const failing = { command: ['sh', '-c', 'echo try; exit 4'] };
    const run = await startOnCluster(
      {
        parallel: 2,
        experiments: [
          { name: 'in-place', manifest: 'in-place.yaml', metrics },
          { name: 'spent', manifest: 'spent.yaml' },
        ],
      },
      {
        files: {
          'in-place.yaml': job({ command: ['sh', '-c', again] }, { pod: { restartPolicy: 'OnFailure' } }),
          'spent.yaml': job(failing, { spec: { backoffLimit: 1 } }),
        },
      },
    );
    expect(run.trial('in-place'), run.stderr).toMatchObject({
      status: 'succeeded',
      restarts: 1,
      metrics: { score: { value: 2 } },
    });
    expect(run.read('in-place', 'logs/worker-0.log')).toBe('score 100\nscore 2\n');
    expect(run.trial('spent')).toMatchObject({
      status: 'failed',
      restarts: 1,
      reason: expect.stringMatching(/exit code 4.*backoff limit/),
    });
    expect(run.read('spent', 'logs/worker-0.log')).toBe('try\ntry\n');
  });
});
