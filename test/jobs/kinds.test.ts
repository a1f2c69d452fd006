import { describe, expect, it } from 'vitest';
import { ADDONS } from '../../lib/addons/addons.ts';
import { mainOf } from '../../lib/jobs/kind.ts';
import { KINDS } from '../../lib/jobs/kinds.ts';
import { trialLabels } from '../../lib/jobs/names.ts';
import { renderJob } from '../../lib/jobs/render.ts';
import { isCompute, mayRestart, rendezvousEnv, replicasOf, runsInTurns } from '../../lib/jobs/replicas.ts';
import { envOf, ON_P5, objectOf, planOf, podsIn, RUN_ID, render, SAMPLES, template } from './samples.ts';

const condition = (type, more = {}) => ({ status: { conditions: [{ type, status: 'True', ...more }] } });
const phase = (name, more = {}) => ({ status: { state: { phase: name, ...more } } });
const kubeflow = {
  index: { 'training.kubeflow.org/replica-index': '1' },
  running: condition('Running'),
  succeeded: condition('Succeeded'),
  failed: condition('Failed', { message: 'why' }),
};
const completion = { 'batch.kubernetes.io/job-completion-index': '1' };

/** How each operator marks worker 1, and reports each state. */
const OPERATORS = {
  job: { ...kubeflow, index: completion, running: { status: { ready: 1 } }, succeeded: condition('Complete') },
  pytorchjob: kubeflow,
  tfjob: kubeflow,
  mpijob: kubeflow,
  trainjob: {
    ...kubeflow,
    index: completion,
    running: { status: { jobsStatus: [{ ready: 1 }] } },
    succeeded: condition('Complete'),
  },
  jobset: {
    ...kubeflow,
    index: { 'jobset.sigs.k8s.io/job-index': '1', 'batch.kubernetes.io/job-completion-index': '0' },
    running: { status: { replicatedJobsStatus: [{ ready: 1 }] } },
    succeeded: condition('Completed'),
  },
  volcano: {
    index: { 'volcano.sh/task-index': '1' },
    running: phase('Running'),
    succeeded: phase('Completed'),
    failed: phase('Aborted', { message: 'why' }),
  },
};

describe.each(Object.keys(KINDS))('kind %s', (name) => {
  const kind = KINDS[name];
  const settings = {
    ...ON_P5,
    secrets: { TOKEN: { secretsManager: 'eksbench/token' } },
    storage: { data: { type: 's3', dataset: 's3://data/set/' } },
  };
  const rendered = () =>
    render({ ...SAMPLES[name], efa: true, env: { PRICE: '$(HOME) $$5' }, secrets: ['TOKEN'] }, settings);

  it('ends with the job, and marks every object and pod as the trial’s', async () => {
    const { context, objects, main } = await rendered();
    expect(main).toMatchObject({ apiVersion: kind.apiVersion, kind: kind.kind });
    const labels = trialLabels(RUN_ID, context.trial);
    for (const { metadata } of objects) expect(metadata).toMatchObject({ namespace: 'bench', labels });
    for (const pod of podsIn(objects)) expect(pod.metadata.labels).toMatchObject(labels);
  });

  it('renders alike twice, and leaves the plan as it was', async () => {
    const { context, objects } = await rendered();
    const before = structuredClone(context);
    expect(renderJob(context)).toEqual(objects);
    expect(context).toEqual(before);
  });

  it('gives each role its env as text, secrets by reference, storage, output and its pool', async () => {
    const { job, role, context } = await rendered();
    for (const pod of job.roles.map((each) => role(each.name))) {
      expect(envOf(pod)).toMatchObject({
        PRICE: '$$(HOME) $$$5',
        TOKEN: { secretKeyRef: { key: expect.stringMatching(/TOKEN$/) } },
        EKSBENCH_DATA: '/data',
        EKSBENCH_OUTPUT: expect.any(String),
        NCCL_DEBUG: 'INFO',
      });
      const mounts = pod.spec.containers[0].volumeMounts;
      expect(mounts).toContainEqual(expect.objectContaining({ mountPath: '/data', readOnly: true }));
      const shm = mounts.find(({ mountPath }) => mountPath === '/dev/shm');
      expect(pod.spec.volumes).toContainEqual({ name: shm.name, emptyDir: { medium: 'Memory' } });
      expect(pod.spec.nodeSelector).toEqual({ 'eksbench.dev/pool': context.case.pool });
      expect(pod.spec.tolerations).toContainEqual(expect.objectContaining({ key: 'nvidia.com/gpu' }));
      expect(pod.spec.serviceAccountName).toBeTruthy();
    }
  });

  it('gives GPUs, EFA and huge pages to compute roles only', async () => {
    const { job, role } = await rendered();
    for (const { name: each } of job.roles) {
      const { limits } = role(each).spec.containers[0].resources;
      const devices = ['nvidia.com/gpu', 'vpc.amazonaws.com/efa', 'hugepages-2Mi'].map((key) =>
        limits[key]?.toString(),
      );
      expect(devices).toEqual(isCompute(job, each) ? ['8', '32', '5120Mi'] : [undefined, undefined, undefined]);
    }
  });

  it('reruns nothing, and cleans up no pod before its log is read', async () => {
    const { job, objects } = await rendered();
    const text = JSON.stringify(objects);
    expect(text).toMatch(/"restartPolicy":"Never"/);
    expect(text).toMatch(name === 'volcano' ? /"PodEvicted","action":"AbortJob"/ : /"backoffLimit":0/);
    expect(text).not.toMatch(
      /OnFailure|"backoffLimit":[1-9]|"cleanPodPolicy":"(All|Running)"|ttlSeconds|activeDeadline/,
    );
    expect(
      job.roles.some((role) => mayRestart(job, role.name, 'failure') || mayRestart(job, role.name, 'eviction')),
    ).toBe(false);
  });

  it('knows its pods and its operator’s states', async () => {
    const { role, job } = await rendered();
    const { index, ...states } = OPERATORS[name];
    const pod = role('worker');
    Object.assign(pod.metadata.labels, index);
    expect(kind.replicaOf(pod)).toEqual({ name: 'worker-1', role: 'worker', index: 1 });
    expect(mainOf(pod).name).toBe(pod.spec.containers[0].name);
    expect(kind.status({})).toEqual({ state: 'pending', phase: 'Pending' });
    for (const [state, object] of Object.entries(states)) expect(kind.status(object).state).toBe(state);
    expect(kind.status(states.failed).reason).toBe('why');
    expect(replicasOf(job)[0].decides).toBe(true);
    for (const addon of kind.addons) expect(ADDONS).toHaveProperty([addon]);
  });
});

describe('which replicas complete a job', () => {
  const completes = [{ event: 'TaskCompleted', action: 'CompleteJob' }];
  it.each([
    ['every PyTorch replica, not the master alone (field failure 24)', SAMPLES.pytorchjob, ['master-0', 'worker-0']],
    ['the chief, with parameter servers', SAMPLES.tfjob, ['chief-0']],
    [
      'chief and workers, without them',
      { kind: 'tfjob', roles: { chief: {}, worker: { replicas: 1 }, evaluator: {} } },
      ['chief-0', 'worker-0'],
    ],
    [
      'all workers, with no chief',
      { kind: 'tfjob', roles: { ps: {}, worker: { replicas: 2 } } },
      ['worker-0', 'worker-1'],
    ],
    ['the MPI launcher', SAMPLES.mpijob, ['launcher-0']],
    ['Volcano’s workers, beside a ps', SAMPLES.volcano, ['worker-0', 'worker-1']],
    [
      'the master of Volcano’s mpi plugin',
      { kind: 'volcano', replicas: 2, volcano: { plugins: { mpi: ['--master=boss'] } } },
      ['boss-0'],
    ],
    [
      'the role that a policy names',
      { kind: 'volcano', roles: { server: {}, client: { policies: completes } } },
      ['client-0'],
    ],
    ['every task', { tasks: 3, replicas: 2 }, ['worker-0', 'worker-1', 'worker-2']],
  ])('%s', async (_, experiment, expected) => {
    const { job } = await render(experiment);
    expect(replicasOf(job).flatMap(({ name, decides }) => (decides ? name : []))).toEqual(expected);
  });
});

describe('rendezvous', () => {
  const addressOf = ({ name, index }) => ({ host: name, port: 7000 + index });

  it('gives kind job’s pods a rank, the lead’s name, and a wait until that resolves', async () => {
    const { name, objects, pods } = await render({ replicas: 3, gpus: 4 });
    expect(envOf(pods[0])).toMatchObject({
      RANK: { fieldRef: { fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']" } },
      WORLD_SIZE: '3',
      MASTER_ADDR: `${name}-0.${name}`,
      PET_NNODES: '3',
      PET_NPROC_PER_NODE: '4',
    });
    expect(objects[0].spec).toMatchObject({ clusterIP: 'None', publishNotReadyAddresses: true });
    expect(pods[0].spec.initContainers[0].command.at(-1)).toBe(`${name}-0.${name}`);
  });

  it('spares a lone replica, and tasks, both the Service and the wait', async () => {
    for (const experiment of [{}, { tasks: 10, replicas: 5 }]) {
      const { objects, pods } = await render(experiment);
      expect([objects.length, pods[0].spec.initContainers]).toEqual([1, undefined]);
    }
  });

  it('names a PyTorch master before it is ready, so that no worker gives up on it', async () => {
    const { name, objects, role } = await render({ kind: 'pytorchjob', replicas: 2 });
    expect(objects[0]).toMatchObject({
      metadata: { name },
      spec: { publishNotReadyAddresses: true, selector: { 'eksbench.dev/role': 'master', 'eksbench.dev/trial': name } },
    });
    expect(role('master').spec).toMatchObject({ hostname: `${name}-master-0`, subdomain: name });
    expect(role('worker').spec.dnsConfig.searches).toEqual([`${name}.bench.svc.cluster.local`]);
    expect(role('worker').spec.initContainers[0].command.at(-1)).toBe(`${name}-master-0.${name}`);
    expect((await render({ kind: 'pytorchjob' })).objects).toHaveLength(1);
  });

  it('lets a pod end before the trial only where another may be waiting for that', async () => {
    const jobs = [SAMPLES.job, SAMPLES.pytorchjob, SAMPLES.trainjob, { tasks: 3 }, SAMPLES.jobset];
    expect((await planOf(jobs)).cases.map(({ job }) => runsInTurns(job))).toEqual([false, false, false, true, true]);
  });

  it('ranks a PyTorch worker after the master', async () => {
    const { job } = await render({ kind: 'pytorchjob', replicas: 3 });
    expect(rendezvousEnv(job, replicasOf(job)[2], addressOf)).toMatchObject({
      RANK: '2',
      PET_NODE_RANK: '2',
      WORLD_SIZE: '3',
      MASTER_ADDR: 'master-0',
      PET_MASTER_PORT: '7000',
    });
  });

  it('writes TF_CONFIG as the operator does', async () => {
    const { job } = await render({ kind: 'tfjob', roles: { ps: {}, worker: { replicas: 2 } } });
    expect(JSON.parse(rendezvousEnv(job, replicasOf(job)[1], addressOf).TF_CONFIG)).toEqual({
      cluster: { worker: ['worker-0:7000', 'worker-1:7001'], ps: ['ps-0:7000'] },
      task: { type: 'worker', index: 1 },
      environment: 'cloud',
    });
  });
});

it.each([
  ['true', false],
  ['sleep 1; echo "$RANK" && exit 0', false],
  [['/bin/sleep', '1'], false],
  ['./run.sh', true],
  [['python', 'task.py'], true],
  ['echo start\npython task.py', true],
  ['echo $(./run.sh)', true],
  ['echo 1 >"$OUT/n"', true],
  ['echo $EKSBENCH_OUTPUT', true],
  [['sh', 'run.sh'], true],
  ['true-story', true],
  [undefined, true],
])('gives a task $EKSBENCH_OUTPUT unless it cannot write a file: %j', async (command, given) => {
  const { pods } = await render({ tasks: 4, command });
  expect('EKSBENCH_OUTPUT' in envOf(pods[0])).toBe(given);
});

describe('the keeper under Volcano', () => {
  const volcanoPod = async (plugins, container, pod) => {
    const tasks = [{ name: 'master', replicas: 1, template: template(container, pod) }];
    return (await render({ objects: [objectOf('volcano', { plugins, tasks })] })).pods[0].spec;
  };

  it.each(['main', 'tensorflow', 'worker', 'xgboost'])('leaves the first exit code to %s', async (name) => {
    const { containers } = await volcanoPod({}, { name });
    expect(containers.map((each) => each.name).sort()).toEqual([name, expect.stringContaining('keeper')]);
  });

  it('takes no host port that a plugin gives the workload', async () => {
    const { containers } = await volcanoPod({ pytorch: ['--port=1234'] }, {}, { hostNetwork: true });
    expect(containers[1].ports).toEqual([{ containerPort: 1234, protocol: 'UDP' }]);
  });
});

describe('restarts that the user allows', () => {
  it.each(['job', 'pytorchjob', 'mpijob', 'trainjob'])('are bounded on %s', async (kind) => {
    const { objects, job } = await render({ ...SAMPLES[kind], restartPolicy: 'OnFailure' });
    expect(JSON.stringify(objects)).toMatch(/"backoffLimit":6/);
    expect([mayRestart(job, 'worker', 'failure'), mayRestart(job, 'worker', 'eviction')]).toEqual([true, false]);
  });

  it('keep Volcano’s restart on eviction clear of an abort on the failure that precedes it', async () => {
    const policies = [{ event: 'PodEvicted', action: 'RestartJob' }];
    const { main, job } = await render({ ...SAMPLES.volcano, volcano: { policies, minAvailable: 2, queue: 'gpu' } });
    expect(main.spec).toMatchObject({ minAvailable: 2, queue: 'gpu', schedulerName: 'volcano' });
    expect(main.spec.policies).toEqual([...policies, { event: 'TaskFailed', action: 'AbortJob' }]);
    expect([mayRestart(job, 'ps', 'failure'), mayRestart(job, 'ps', 'eviction')]).toEqual([false, true]);
  });
});

it.each([
  [{ ...SAMPLES.volcano, volcano: { minAvailable: 9 } }, /minAvailable is 9, and the job has only 3 pods/],
  [{ ...SAMPLES.volcano, volcano: { plugins: { pytorch: [] } } }, /pytorch plugin needs a role named master/],
  [
    {
      objects: [
        objectOf('mpijob', { mpiReplicaSpecs: { Launcher: { restartPolicy: 'Always', template: template() } } }),
      ],
    },
    /Launcher has restartPolicy Always/,
  ],
  [{ kind: 'volcano', roles: { service: {} } }, /no role can be called service/],
  [{ kind: 'pytorchjob', gpus: 8, roles: { master: { gpus: 1 }, worker: { replicas: 1 } } }, /the same `gpus`/],
])('refuses at planning what an operator would get wrong: %#', (experiment, message) =>
  expect(planOf(experiment)).rejects.toThrow(message),
);
