import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { describeManifest } from '../../lib/jobs/manifest.ts';
import { renderJob } from '../../lib/jobs/render.ts';
import { mayRestart, replicasOf } from '../../lib/jobs/replicas.ts';
import { pendingTrial } from '../../lib/steps/trial-record.ts';
import { describeShared } from '../shared.ts';
import { INPUTS, planInput } from './inputs.ts';
import { contextOf, envOf, ON_P5, objectOf, podsIn, render, SAMPLES, template } from './samples.ts';

const core = (kind, name, fields = {}) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: 'old' }, ...fields });
const pytorch = (container, spec = {}) =>
  objectOf('pytorchjob', {
    pytorchReplicaSpecs: { Master: { template: template({ name: 'pytorch', ...container }) } },
    ...spec,
  });
const GPUS = { resources: { limits: { 'nvidia.com/gpu': 8 } } };
const mpi = (worker = {}, spec = {}, pod = {}) =>
  objectOf('mpijob', {
    mpiReplicaSpecs: {
      Launcher: { template: template(spec.runLauncherAsWorker && GPUS, pod) },
      Worker: { template: template(GPUS, pod), ...worker },
    },
    ...spec,
  });
const trainJob = (container, trainer = {}) => {
  const labels = { 'trainer.kubeflow.org/trainjob-ancestor-step': 'trainer' };
  const node = { name: 'node', template: { metadata: { labels }, spec: { template: template(container) } } };
  const runtime = objectOf('trainjob', { template: { spec: { replicatedJobs: [node] } } }, 'mine');
  return [{ ...runtime, kind: 'TrainingRuntime' }, objectOf('trainjob', { runtimeRef: { name: 'mine' }, trainer })];
};

describe('a trial’s own names', () => {
  it('keep the references between the file’s objects, and leave others alone', async () => {
    const volumes = [
      { name: 'settings', configMap: { name: 'settings' } },
      { name: 'scratch', persistentVolumeClaim: { claimName: 'scratch' } },
      { name: 'shared', persistentVolumeClaim: { claimName: 'not-in-the-file' } },
    ];
    const { name, objects, pods } = await render({
      objects: [
        core('Namespace', 'old'),
        core('ConfigMap', 'settings', { data: { peer: 'train-0.peers:29500' } }),
        core('PersistentVolumeClaim', 'scratch', { spec: {} }),
        core('ServiceAccount', 'runner'),
        {
          ...core('RoleBinding', 'runner'),
          apiVersion: 'rbac.authorization.k8s.io/v1',
          subjects: [{ kind: 'ServiceAccount', name: 'runner', namespace: 'old' }],
        },
        core('Service', 'peers', { spec: { clusterIP: 'None', selector: { 'job-name': 'train' } } }),
        objectOf('job', {
          template: template(
            { envFrom: [{ configMapRef: { name: 'settings' } }] },
            { volumes, subdomain: 'peers', serviceAccountName: 'runner' },
          ),
        }),
      ],
    });
    const [settings, scratch, account, binding, peers] = objects;
    const nameOf = (object) => object.metadata.name;
    expect(objects.map(nameOf)).toEqual([
      ...['settings', 'scratch', 'runner', 'runner', 'peers'].map((old) => `${name}-${old}`),
      name,
    ]);
    expect(pods[0].spec).toMatchObject({ subdomain: nameOf(peers), serviceAccountName: nameOf(account) });
    expect(pods[0].spec.volumes.slice(0, 3)).toEqual([
      { name: 'settings', configMap: { name: nameOf(settings) } },
      { name: 'scratch', persistentVolumeClaim: { claimName: nameOf(scratch) } },
      volumes[2],
    ]);
    expect(pods[0].spec.containers[0].envFrom).toEqual([{ configMapRef: { name: nameOf(settings) } }]);
    expect(binding.subjects).toEqual([{ kind: 'ServiceAccount', name: nameOf(account), namespace: 'bench' }]);
    expect(peers.spec.selector['job-name']).toBe(name);
    expect(settings.data.peer).toBe(`${name}-0.${nameOf(peers)}:29500`);
  });

  it.each([
    ['--rdzv_endpoint=etcd:2379', '--rdzv_endpoint=N-etcd:2379'],
    ['curl http://etcd/health', 'curl http://N-etcd/health'],
    ['etcd.old.svc.cluster.local', 'N-etcd.bench.svc.cluster.local'],
    ['etcd.$NAMESPACE.svc', 'N-etcd.$NAMESPACE.svc'],
    ['tool --host etcd', 'tool --host N-etcd'],
    ['tool --master_addr train-master-0', 'tool --master_addr N-master-0'],
    ['ssh train-master-${i}', 'ssh N-master-${i}'],
    ['cat etcd.$EXT', 'cat etcd.$EXT'],
    ['python train.py --mode train', 'python train.py --mode train'],
    ['etcd --data-dir /var/etcd etcd.conf', 'etcd --data-dir /var/etcd etcd.conf'],
    [
      'cat /logs/train-master-0 train-master-0.log pretrain-master-0',
      'cat /logs/train-master-0 train-master-0.log pretrain-master-0',
    ],
    ['aws s3 cp s3://etcd/a s3://train/b', 'aws s3 cp s3://etcd/a s3://train/b'],
  ])('change only hosts in a command: %s', async (before, after) => {
    const objects = [core('Service', 'etcd', { spec: {} }), pytorch({ command: ['sh', '-c', before] })];
    const { name, pods } = await render({ objects });
    expect(pods[0].spec.containers[0].command[2].replaceAll(name, 'N')).toBe(after);
  });

  it.each(['train', 'peers'])('follow a JobSet’s subdomain %s', async (subdomain) => {
    const pod = template({ args: [`train-work-0-0.${subdomain}`] });
    const spec = { network: { subdomain }, replicatedJobs: [{ name: 'work', template: { spec: { template: pod } } }] };
    const { name, main, pods } = await render({ objects: [objectOf('jobset', spec)] });
    expect(main.spec.network.subdomain).toMatch(name);
    expect(pods[0].spec.containers[0].args).toEqual([`${name}-work-0-0.${main.spec.network.subdomain}`]);
  });

  it('follow a Volcano job’s claim, and an affinity for its own pods', async () => {
    const matchExpressions = [{ key: 'volcano.sh/job-name', operator: 'In', values: ['train', 'other'] }];
    const apart = [{ topologyKey: 'kubernetes.io/hostname', labelSelector: { matchExpressions } }];
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } };
    const { name, main, pods } = await render({
      objects: [
        core('PersistentVolumeClaim', 'scratch', { spec: {} }),
        objectOf('volcano', {
          volumes: [{ mountPath: '/scratch', volumeClaimName: 'scratch' }],
          tasks: [{ name: 'worker', replicas: 2, template: template({}, { affinity }) }],
        }),
      ],
    });
    expect(main.spec.volumes[0].volumeClaimName).toBe(`${name}-scratch`);
    expect(JSON.stringify(pods[0].spec.affinity)).toContain(`"values":["${name}","other"]`);
  });

  it('follow a pod’s scheduling group and its workload', async () => {
    const group = core('PodGroup', 'gang', { spec: { podGroupTemplateRef: { workload: { workloadName: 'work' } } } });
    const job = objectOf('job', { template: template({}, { schedulingGroup: { podGroupName: 'gang' } }) });
    const { objects, pods, name } = await render({ objects: [core('Workload', 'work'), group, job] });
    expect(pods[0].spec.schedulingGroup.podGroupName).toBe(`${name}-gang`);
    expect(objects[1].spec.podGroupTemplateRef.workload.workloadName).toBe(`${name}-work`);
  });

  it('tell a host from a word by the variable or the flag before it', async () => {
    const container = {
      env: [
        { name: 'DB_HOST', value: 'etcd' },
        { name: 'BACKEND', value: 'etcd' },
      ],
      args: ['--backend', 'etcd', '--host', 'etcd'],
    };
    const { name, pods } = await render({ objects: [core('Service', 'etcd', { spec: {} }), pytorch(container)] });
    expect(envOf(pods[0])).toMatchObject({ DB_HOST: `${name}-etcd`, BACKEND: 'etcd' });
    expect(pods[0].spec.containers[0].args).toEqual(['--backend', 'etcd', '--host', `${name}-etcd`]);
  });
});

describe('reruns', () => {
  it('that an operator would add are turned off', async () => {
    const { main, job } = await render({
      objects: [pytorch({}, { runPolicy: { cleanPodPolicy: 'All', ttlSecondsAfterFinished: 0 } })],
    });
    expect(main.spec.runPolicy).toEqual({ backoffLimit: 0, cleanPodPolicy: 'None' });
    expect(main.spec.pytorchReplicaSpecs.Master.restartPolicy).toBe('Never');
    expect(mayRestart(job, 'master', 'failure')).toBe(false);
  });

  it('of an MPI launcher do not follow from its workers’ policy', async () => {
    const { main, job } = await render({ objects: [mpi({ restartPolicy: 'OnFailure' })] });
    expect([main.spec.runPolicy.backoffLimit, mayRestart(job, 'launcher', 'failure')]).toEqual([0, false]);
  });

  it('that the user wrote are kept', async () => {
    const { main, job } = await render({
      objects: [objectOf('job', { backoffLimit: 2, template: template({}, { restartPolicy: 'Never' }) })],
    });
    expect([main.spec.backoffLimit, mayRestart(job, 'worker', 'failure')]).toEqual([2, true]);
  });
});

it('merges a TrainJob’s resources with its runtime’s', async () => {
  const resourcesPerNode = { limits: { cpu: 4 }, requests: { memory: '1Gi' } };
  const { pods } = await render({ objects: trainJob({ name: 'node', ...GPUS }, { resourcesPerNode }) });
  expect(pods[0].spec.containers[0].resources).toEqual({
    limits: { 'nvidia.com/gpu': 8, cpu: 4 },
    requests: { memory: '1Gi' },
  });
});

it.each([
  [true, 16],
  [false, 8],
])('counts the GPUs of a launcher with runLauncherAsWorker: %s', async (runLauncherAsWorker, gpus) => {
  const { context } = await render({ objects: [mpi({}, { runLauncherAsWorker })] }, ON_P5);
  expect(pendingTrial({ ...context.trial, case: context.case, pool: context.plan.pools[0] }).gpus).toBe(gpus);
});

it('counts the GPUs of every container, and replaces only the variables that an extra one has', async () => {
  const fetch = { name: 'fetch', image: 'busybox', env: [{ name: 'TOKEN', value: 'yours here' }] };
  const pod = template(GPUS, { initContainers: [fetch] });
  pod.spec.containers.push({ name: 'server', image: 'busybox', env: [{ name: 'MODEL', value: 'small' }], ...GPUS });
  const { job, pods } = await render(
    { objects: [objectOf('job', { template: pod })], secrets: ['TOKEN'], env: { MODEL: 'large' } },
    { secrets: { TOKEN: { env: 'TOKEN' } } },
  );
  expect(job.roles[0].gpus).toBe(16);
  expect(pods[0].spec.initContainers[0].env).toEqual([{ name: 'TOKEN', valueFrom: expect.anything() }]);
  expect(pods[0].spec.containers[1].env).toEqual([{ name: 'MODEL', value: 'large' }]);
});

it('leaves out a role with no replicas, which its operator would refuse', async () => {
  const { main } = await render({ objects: [mpi({ replicas: 0 }, { runLauncherAsWorker: true })] });
  expect(Object.keys(main.spec.mpiReplicaSpecs)).toEqual(['Launcher']);
});

it('has an MPI launcher on the host’s network wait for its workers’ names', async () => {
  const { role } = await render({ objects: [mpi({}, {}, { hostNetwork: true })] });
  expect(role('launcher').spec.initContainers.map(({ name }) => name)).toEqual(['wait-for-peers']);
});

it('reads an empty field as Kubernetes does', async () => {
  const tasks = [
    { name: 'worker', replicas: 1, policies: null, template: { metadata: null, ...template({ env: null }) } },
  ];
  const { main } = await render({ objects: [objectOf('volcano', { plugins: { svc: null }, policies: null, tasks })] });
  expect(main.spec.plugins).toEqual({ svc: [] });
});

it.each([[objectOf('job', { suspend: true, template: template() })], [pytorch({}, { runPolicy: { suspend: true } })]])(
  'leaves a job suspended only on a cluster that may have a queue to resume it: %#',
  async (object) => {
    const suspended = async (settings) =>
      /"suspend"/.test(JSON.stringify((await render({ objects: [object] }, settings)).main));
    expect([await suspended(ON_P5), await suspended({})]).toEqual([false, true]);
  },
);

it('has a JobSet’s claims go with it', async () => {
  const volumeClaimPolicies = [{ templates: [], retentionPolicy: { whenDeleted: 'Retain' } }];
  const { main } = await render({
    objects: [objectOf('jobset', { ...SAMPLES.jobset.objects[0].spec, volumeClaimPolicies })],
  });
  expect(main.spec.volumeClaimPolicies).toEqual([{ templates: [], retentionPolicy: { whenDeleted: 'Delete' } }]);
});

it('treats a Job of more completions than parallelism as tasks', async () => {
  const { job } = await render({
    objects: [objectOf('job', { completions: 5, parallelism: 2, template: template() })],
  });
  expect(replicasOf(job)).toHaveLength(5);
});

it('lets a role end when others wait for it', async () => {
  const job = (name, more) => ({ name, template: { spec: { template: template() } }, ...more });
  const replicatedJobs = [job('fetch'), job('train', { dependsOn: [{ name: 'fetch', status: 'Complete' }] })];
  const { job: planned, role } = await render({ objects: [objectOf('jobset', { replicatedJobs })] });
  expect(planned.roles.map(({ name }) => name)).toEqual(['train', 'fetch']);
  expect(role('fetch').spec.containers).toHaveLength(1);
});

it.each([
  [[core('ConfigMap', 'a')], /holds ConfigMap \(v1\), and needs one of Job/],
  [[{ ...pytorch(), kind: 'MPIJob' }], /\(kubeflow.org\/v1\), and needs kubeflow.org\/v2beta1: `eksbench import`/],
  [[pytorch(), pytorch()], /holds 2 jobs/],
  [[pytorch({ name: 'main' })], /needs a container named pytorch/],
  [[pytorch({ command: 'python tf.py' })], /containers.0.command: expected a list of strings/],
  [[pytorch({ resources: { limits: { memory: 1024 } } })], /1024 bytes: add Mi or Gi/],
  [[pytorch({ resources: { limits: { memory: '16GB' } } })], /limits.memory: expected a quantity/],
  [trainJob({ name: 'node' }, { resourcesPerNode: { limits: { cpu: '2 cores' } } }), /limits.cpu: expected a quantity/],
  [
    [
      objectOf('job', {
        template: template({}, { initContainers: [{ name: 'a', resources: { limits: { memory: '512m' } } }] }),
      }),
    ],
    /memory 512m, which is 0.512 bytes/,
  ],
  [
    [objectOf('volcano', { tasks: Array(2).fill({ name: 'a', replicas: 1, template: template() }) })],
    /two roles are called a/,
  ],
  [[pytorch(), core('PersistentVolume', 'disk')], /PersistentVolume disk is cluster-wide/],
  [[objectOf('trainjob', { runtimeRef: { name: 'deepspeed' } })], /runtime deepspeed is not in the file/],
  [trainJob({ name: 'main' }), /needs a container named node/],
  [[pytorch({}, { elasticPolicy: { maxReplicas: 2 } })], /train on 2 replicas, and the job has 1/],
  [[pytorch({}, { pytorchReplicaSpecs: { master: { template: template() } } })], /master is not one of Master, Worker/],
  [[objectOf('job', { successPolicy: { rules: [{ succeededIndexes: '0' }] }, template: template() })], /successPolicy/],
])('names what is wrong with a manifest: %#', (objects, message) => {
  expect(describeManifest(objects).problems).toEqual([expect.stringMatching(message)]);
});

it('answers a damaged manifest of any kind with problems or objects, never a crash', async () => {
  const samples = await Promise.all(Object.values(SAMPLES).map((sample) => render(sample)));
  const damage = fc.constantFrom(undefined, null, 'text', 7, [], {}, [null]);
  const property = fc.property(
    fc.constantFrom(...samples),
    fc.array(fc.nat(), { maxLength: 12, size: 'max' }),
    damage,
    (sample, steps, value) => {
      const objects = structuredClone(sample.objects);
      let [parent, key] = [objects[(steps[0] ?? 0) % objects.length], 'spec'];
      for (const step of steps) {
        const keys = typeof parent[key] === 'object' ? Object.keys(parent[key]) : [];
        if (keys.length > 0) [parent, key] = [parent[key], keys[step % keys.length]];
      }
      parent[key] = value;
      const { problems, objects: written, ...job } = describeManifest(JSON.parse(JSON.stringify(objects)));
      const trialCase = { ...sample.context.case, job: { ...job, manifest: { objects: written, env: {} } } };
      expect(problems.length > 0 ? problems : renderJob({ ...sample.context, case: trialCase })).not.toEqual([]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 600 });
});

describeShared('real manifests', () => {
  const rendered = async (file, options) => {
    const context = contextOf(await planInput(file, options));
    const objects = renderJob(context);
    return { job: context.case.job, objects, main: objects.at(-1), pods: podsIn(objects) };
  };
  const shape = ({ roles }) =>
    roles.map(({ name, replicas, gpus, restartPolicy }) => [name, replicas, gpus, restartPolicy]);

  it('nccl-tests keeps its retries, and gives up EFA when asked', async () => {
    const file = 'mpijob-nccl-tests.yaml';
    const { job, main } = await rendered(file);
    expect(shape(job)).toEqual([
      ['launcher', 1, 0, 'OnFailure'],
      ['worker', 2, 8, 'Never'],
    ]);
    expect(main.spec.runPolicy).toEqual({ backoffLimit: 20, cleanPodPolicy: 'None' });
    expect(JSON.stringify(main)).toMatch('vpc.amazonaws.com/efa');
    const without = await rendered(file, { settings: ON_P5, experiment: { ...INPUTS[file], efa: false } });
    expect(JSON.stringify(without.main)).not.toMatch('vpc.amazonaws.com/efa');
    await expect(planInput(file, { experiment: {} })).rejects.toThrow(/placeholder/);
  });

  it('the Llama job is refused while elastic, and takes its token from a secret', async () => {
    const file = 'pytorchjob-llama-fsdp.yaml';
    await expect(planInput(file, { edit: (text) => text })).rejects.toThrow(/elastic range of 1 to 64/);
    const { job, main, pods } = await rendered(file);
    expect(shape(job)).toEqual([['worker', 2, 8, 'OnFailure']]);
    expect([main.spec.elasticPolicy.maxRestarts, main.spec.runPolicy.backoffLimit]).toEqual([0, 2 * 100 + 1]);
    expect(pods[0].spec.containers[0].env.filter(({ name }) => name === 'HF_TOKEN')).toEqual([
      { name: 'HF_TOKEN', valueFrom: { secretKeyRef: expect.anything() } },
    ]);
  });

  it('the TrainJob gets a runtime of its own in place of the stock one', async () => {
    const { job, objects, main, pods } = await rendered('trainjob-multi-node.yaml');
    expect(shape(job)).toEqual([['worker', 3, 0, 'Never']]);
    expect(main.spec.runtimeRef).toMatchObject({ kind: 'TrainingRuntime', name: objects[0].metadata.name });
    expect(pods[0].spec.containers[0].command[0]).toBe('torchrun');
  });

  it('the Volcano job completes with its workers, and restarts on eviction', async () => {
    const { job } = await rendered('volcano-tf-benchmark.yaml');
    expect(replicasOf(job).map(({ name, decides }) => [name, decides])).toEqual([
      ['worker-0', true],
      ['worker-1', true],
      ['ps-0', false],
    ]);
    expect(mayRestart(job, 'worker', 'eviction')).toBe(true);
  });
});
