import type { Job, VolcanoOptions } from '../../plan/plan.ts';
import type { JobContext } from '../context.ts';
import {
  indexes,
  type JobObjects,
  type JobStatus,
  type Kind,
  leadFirst,
  numberOn,
  type PodGroup,
  podCount,
  podGroup,
  podReaders,
} from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import { passEnvThroughSshd, serveRanks } from '../sshd.ts';
import { defaultEnv, literalEnv } from '../text.ts';
import { roleTemplate, slotsOf } from '../workload.ts';
import { tensorflowDeciders } from './kubeflow.ts';
import {
  eventsOf,
  mpiRolesOf,
  optionsOfSpec,
  type Policy,
  portFor,
  restarts,
  type Task,
  taskFor,
  VOLCANO_API,
  type VolcanoSpec,
  volcanoOptions,
} from './volcano-options.ts';
import { volcanoProblems } from './volcano-problems.ts';

const specOf = (main: KubeObject): VolcanoSpec => main.spec as VolcanoSpec;
const taskNamed = (spec: VolcanoSpec, name: string | undefined): Task | undefined =>
  spec.tasks.find((task) => task.name === name);

function build(context: JobContext, name: string): JobObjects {
  const { job } = context.case;
  const { minAvailable, queue, plugins, policies } = volcanoOptions(job);
  const policiesOf = (role?: string): Policy[] =>
    policies.filter((policy) => policy.role === role).map(({ event, action }) => ({ event, action }));
  // Workers wait for the master's name, which would otherwise go when it ends. MPI needs names to mean a ready sshd.
  const svc = plugins.mpi ? [] : ['--publish-not-ready-addresses=true'];
  const spec: VolcanoSpec = {
    schedulerName: 'volcano',
    minAvailable: minAvailable ?? podCount(job.roles),
    queue: queue ?? 'default',
    plugins: structuredClone({ env: [], svc, ...(plugins.mpi && { ssh: [] }), ...plugins }),
    policies: policiesOf(),
    tasks: job.roles.map((role) => ({
      name: role.name,
      replicas: role.replicas,
      policies: policiesOf(role.name),
      template: roleTemplate(context, role, 'main'),
    })),
  };
  const mpi = mpiRolesOf(plugins);
  const [master, worker] = [mpi?.master, mpi?.worker].map((role) => taskNamed(spec, role)?.template.spec.containers[0]);
  if (master && worker) serveRanks(worker, master);
  if (plugins.pytorch) addTorchrunEnv(job, spec, name);
  return { main: { apiVersion: VOLCANO_API, kind: volcano.kind, metadata: { name }, spec }, companions: [] };
}

/** The pytorch plugin sets MASTER_*, RANK and WORLD_SIZE after these, and none of the PET_* that torchrun reads. */
function addTorchrunEnv({ roles }: Job, spec: VolcanoSpec, name: string): void {
  const flags = spec.plugins?.pytorch;
  const [master, worker] = ['master', 'worker'].map((part) => taskFor(flags, part));
  const members = roles.filter((role) => role.name === master || role.name === worker);
  const port = portFor(spec.plugins, 'pytorch');
  for (const role of members) {
    const env = {
      PET_NNODES: String(podCount(members)),
      PET_NPROC_PER_NODE: String(slotsOf(role)),
      PET_RDZV_BACKEND: 'c10d',
      PET_RDZV_ENDPOINT: `${name}-${master}-0${role.name === master ? '' : `.${name}`}:${port}`,
      PET_RDZV_ID: name,
    };
    for (const container of taskNamed(spec, role.name)?.template.spec.containers ?? []) {
      defaultEnv(container, literalEnv(env));
    }
  }
}

function settle({ main }: JobObjects): void {
  const spec = specOf(main);
  spec.tasks.forEach((task, index) => {
    task.name ??= `default${index}`;
    task.template.spec.restartPolicy ??= 'Never';
    // As Volcano's webhook would.
    if (task.template.spec.hostNetwork) task.template.spec.dnsPolicy ??= 'ClusterFirstWithHostNet';
    if (spec.plugins?.ssh || spec.plugins?.mpi) task.template.spec.containers.forEach(passEnvThroughSshd);
  });
  // With no policy, an evicted pod is created again, and a dead rank leaves the others waiting for ever.
  const handled = (spec.policies ?? []).flatMap(eventsOf);
  // An evicted pod fails before it goes, so aborting on failure would forestall a restart on eviction.
  if (optionsOfSpec(spec).policies.some((policy) => restarts(policy, 'eviction'))) handled.push('PodFailed');
  const unhandled = ['PodFailed', 'PodEvicted', 'TaskFailed'].filter((event) => !handled.includes(event));
  if (!handled.includes('*')) {
    spec.policies = [...(spec.policies ?? []), ...unhandled.map((event) => ({ event, action: 'AbortJob' }))];
  }
  delete spec.ttlSecondsAfterFinished;
}

/** By default a name appears only once its pod is ready, so a role may wait only for roles that wait for nobody. */
function awaitedTask({ plugins }: VolcanoOptions, role: string): string | undefined {
  const mpi = mpiRolesOf(plugins);
  if (mpi) return role === mpi.master ? mpi.worker : undefined;
  return plugins.pytorch && role === taskFor(plugins.pytorch, 'worker')
    ? taskFor(plugins.pytorch, 'master')
    : undefined;
}

function groups({ main }: JobObjects): PodGroup[] {
  const spec = specOf(main);
  const { name } = main.metadata;
  const options = optionsOfSpec(spec);
  const openedPorts = (['mpi', 'pytorch'] as const).flatMap((plugin) => portFor(options.plugins, plugin) ?? []);
  const all = spec.tasks.map(({ name: role, replicas, template }) => {
    const awaited = taskNamed(spec, awaitedTask(options, role));
    const named = awaited && !awaited.template.spec.hostname && !awaited.template.spec.subdomain;
    const peers = named
      ? indexes(awaited.replicas).map((index) => `${name}-${awaited.name}-${index}.${name}`)
      : undefined;
    return podGroup({ role, replicas, template, peers, openedPorts, retried: template.spec.restartPolicy !== 'Never' });
  });
  const { mpi, pytorch } = options.plugins;
  const lead = taskFor(mpi ?? pytorch, 'master');
  return leadFirst(all).toSorted((a, b) => Number(b.role === lead) - Number(a.role === lead));
}

function deciders(job: Job): string[] {
  const { plugins, policies } = volcanoOptions(job);
  const roles = job.roles.map(({ name }) => name);
  const completing = roles.find((role) =>
    policies.some(
      (policy) => policy.role === role && policy.event === 'TaskCompleted' && policy.action === 'CompleteJob',
    ),
  );
  const only = completing ?? mpiRolesOf(plugins)?.master;
  if (only) return [only];
  const part = (name: string): string => taskFor(plugins.tensorflow, name);
  return tensorflowDeciders(job, { chief: part('chief'), ps: part('ps'), evaluator: part('evaluator') });
}

const STATES: Record<string, JobStatus['state']> = {
  Running: 'running',
  Restarting: 'running',
  Completing: 'running',
  Completed: 'succeeded',
  Aborting: 'failed',
  Aborted: 'failed',
  Terminating: 'failed',
  Terminated: 'failed',
  Failed: 'failed',
};

function status(object: KubeObject): JobStatus {
  const current = (object.status as { state?: { phase?: string; reason?: string; message?: string } })?.state;
  const phase = current?.phase || 'Pending';
  const state = STATES[phase] ?? 'pending';
  if (state !== 'failed') return { state, phase };
  return { state, phase, reason: current?.message || current?.reason || `Volcano ended the job as ${phase}` };
}

export const volcano: Kind = {
  apiVersion: VOLCANO_API,
  kind: 'Job',
  addons: ['volcano'],
  staged: true,
  build,
  problems: ({ main }) => volcanoProblems(specOf(main)),
  settle,
  groups,
  deciders,
  status,
  ...podReaders((pod) => numberOn(pod, 'volcano.sh/task-index')),
};
