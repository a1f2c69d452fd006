// After volcano-sh/volcano v1.15.1: pkg/controllers/job, with its states and plugins under their default names and ports.
import { addMount, appendEnv, hasEnded, headless, inPhase, podMetadata, range } from './parts.ts';
import { sshKeys } from './ssh.ts';

const FINAL = { AbortJob: 'Aborted', TerminateJob: 'Terminated', CompleteJob: 'Completed' };

/** A task's own policies come before the job's. */
const actionFor = (job, task, event) =>
  [...(task.policies ?? []), ...(job.spec.policies ?? [])].find((policy) =>
    [policy.event, ...(policy.events ?? [])].some((each) => each === event || each === '*'),
  )?.action;

function applyPlugins(job, task, index, pod, hosts) {
  const { plugins = {}, tasks } = job.spec;
  const { name } = job.metadata;
  const add = (env) => appendEnv(pod.containers, env);
  if (plugins.env) add({ VC_TASK_INDEX: index, VK_TASK_INDEX: index });
  if (plugins.svc) {
    Object.assign(pod, { hostname: `${name}-${task.name}-${index}`, subdomain: name });
    for (const [role, own] of Object.entries(hosts))
      add({ [`VC_${role.toUpperCase()}_HOSTS`]: own, [`VC_${role.toUpperCase()}_NUM`]: own.length });
    addMount(pod, pod.containers, { name: 'hosts', configMap: { name: `${name}-svc` } }, '/etc/volcano');
  }
  if (plugins.tensorflow) {
    const cluster = Object.fromEntries(
      tasks.map((each) => [each.name, hosts[each.name].map((host) => `${host}:2222`)]),
    );
    add({ TF_CONFIG: JSON.stringify({ cluster, task: { type: task.name, index } }) });
  }
  if (plugins.pytorch) {
    const WORLD_SIZE = hosts.master.length + (hosts.worker?.length ?? 0);
    add({ MASTER_ADDR: hosts.master[0], MASTER_PORT: 23456, WORLD_SIZE, RANK: task.name === 'worker' ? index + 1 : 0 });
  }
  if (plugins.mpi && task.name === 'master') add({ MPI_HOST: hosts.worker });
}

async function createPods(job, cluster) {
  const { name } = job.metadata;
  const { tasks, plugins = {} } = job.spec;
  const hosts = Object.fromEntries(
    tasks.map((task) => [task.name, range(task.replicas).map((at) => `${name}-${task.name}-${at}.${name}`)]),
  );
  if (plugins.svc) {
    await headless(
      cluster,
      name,
      { 'volcano.sh/job-name': name },
      { publishNotReadyAddresses: plugins.svc.includes('--publish-not-ready-addresses=true') },
    );
    const data = Object.fromEntries(Object.entries(hosts).map(([role, own]) => [`${role}.host`, own.join('\n')]));
    await cluster.ensure('v1', 'ConfigMap', { name: `${name}-svc` }, { data });
  }
  const mountKeys = plugins.ssh && (await sshKeys(job, cluster));
  for (const task of tasks) {
    for (const index of range(task.replicas)) {
      const spec = structuredClone(task.template.spec);
      applyPlugins(job, task, index, spec, hosts);
      mountKeys?.(spec, spec.containers);
      const labels = {
        'volcano.sh/job-name': name,
        'volcano.sh/task-spec': task.name,
        'volcano.sh/task-index': `${index}`,
      };
      await cluster.ensure('v1', 'Pod', podMetadata(task.template, `${name}-${task.name}-${index}`, labels), { spec });
    }
  }
}

function eventOf(task, pods, wasRunning) {
  // A deleted pod that exits non-zero is PodFailed first, and PodEvicted only once it has gone.
  const own = pods.filter(({ metadata }) => metadata.labels['volcano.sh/task-spec'] === task.name);
  if (wasRunning && own.length < task.replicas) return 'PodEvicted';
  if (inPhase(own, 'Failed').length > 0) return 'PodFailed';
  return inPhase(own, 'Succeeded').length === task.replicas ? 'TaskCompleted' : undefined;
}

async function reconcile(job, cluster) {
  const { state: { phase } = {}, retryCount = 0 } = job.status ?? {};
  const entering = (next, more = {}) => (next === phase ? undefined : { state: { phase: next }, ...more });
  const pods = await cluster.owned('v1', 'Pod');
  if ([...Object.values(FINAL), 'Failed'].includes(phase)) {
    for (const pod of pods) if (!hasEnded(pod)) await cluster.remove(pod);
    return undefined;
  }
  if (phase === 'Restarting') {
    if (retryCount >= (job.spec.maxRetry || 3)) return entering('Failed');
    for (const pod of pods) await cluster.remove(pod);
    return pods.length === 0 ? entering('Pending') : undefined;
  }
  for (const task of job.spec.tasks) {
    const event = eventOf(task, pods, phase === 'Running');
    const action = event && actionFor(job, task, event);
    if (action === 'RestartJob') return entering('Restarting', { retryCount: retryCount + 1 });
    if (FINAL[action]) return entering(FINAL[action]);
  }
  const total = job.spec.tasks.reduce((sum, { replicas }) => sum + replicas, 0);
  if (pods.length < total) await createPods(job, cluster);
  if (pods.length === total && pods.every(hasEnded))
    return entering(inPhase(pods, 'Failed').length > 0 ? 'Failed' : 'Completed');
  return entering(
    pods.length - inPhase(pods, 'Pending').length >= (job.spec.minAvailable || total) ? 'Running' : 'Pending',
  );
}

export const volcanoJob = { apiVersion: 'batch.volcano.sh/v1alpha1', kind: 'Job', reconcile };
