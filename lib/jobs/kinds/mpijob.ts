import type { V1Pod } from '@kubernetes/client-node';
import type { Job } from '../../plan/plan.ts';
import type { JobContext } from '../context.ts';
import { indexes, type JobObjects, type Kind, numberOn, type PodGroup, podReaders } from '../kind.ts';
import { addAnnotations, type KubeObject } from '../objects.ts';
import { passEnvThroughSshd, serveRanks, spellOutSshd } from '../sshd.ts';
import { defaultEnv, literalEnv } from '../text.ts';
import { slotsOf } from '../workload.ts';
import {
  buildReplicaSpecs,
  type KubeflowSpec,
  kubeflowGroups,
  kubeflowStatus,
  REPLICA_INDEX,
  type ReplicaSpecs,
  replicaSpecProblems,
  settleKubeflow,
} from './kubeflow.ts';

const TYPES = ['Launcher', 'Worker'];
/** A launcher that also runs ranks takes index 0 from the workers' labels. */
const FIRST_INDEX = 'eksbench.dev/first-index';

/** The operator sets these under Open MPI 4's names. Open MPI 5 ignores those, and runs every rank on the launcher. */
const OPEN_MPI_5 = {
  PRTE_MCA_prte_default_hostfile: '/etc/mpi/hostfile',
  PRTE_MCA_prte_keep_fqdn_hostnames: '1',
  PRTE_MCA_plm_ssh_args: '-o ConnectionAttempts=10',
};

interface Spec extends KubeflowSpec {
  mpiReplicaSpecs: ReplicaSpecs;
  slotsPerWorker?: number;
  launcherCreationPolicy?: string;
  runLauncherAsWorker?: boolean;
}

const specOf = (main: KubeObject): Spec => main.spec as Spec;

/** Whether a manifest's launcher runs ranks, as its workers do. */
export const launcherWorks = ({ manifest }: Job): boolean =>
  manifest?.objects.some((object) => object.kind === mpijob.kind && specOf(object).runLauncherAsWorker) ?? false;

function build(context: JobContext, name: string): JobObjects {
  const mpiReplicaSpecs = buildReplicaSpecs(context, TYPES, 'mpi');
  const [launcher, worker] = TYPES.map((type) => mpiReplicaSpecs[type]?.template.spec.containers[0]);
  if (launcher && worker) serveRanks(worker, launcher);
  const slotsPerWorker = slotsOf(context.case.job.roles.find((role) => role.name === 'worker'));
  const spec: Spec = { slotsPerWorker, mpiReplicaSpecs };
  return { main: { apiVersion: mpijob.apiVersion, kind: mpijob.kind, metadata: { name }, spec }, companions: [] };
}

function problems({ main }: JobObjects): string[] {
  const { mpiReplicaSpecs } = specOf(main);
  const found = replicaSpecProblems(mpiReplicaSpecs, { types: TYPES, single: ['Launcher'] });
  for (const [type, { restartPolicy, template }] of Object.entries(mpiReplicaSpecs)) {
    const policy = restartPolicy ?? template.spec.restartPolicy ?? 'Never';
    if (policy === 'Never' || policy === 'OnFailure') continue;
    found.push(`role ${type} has restartPolicy ${policy}, and the MPI operator takes only Never and OnFailure`);
  }
  return mpiReplicaSpecs.Launcher && mpiReplicaSpecs.Launcher.replicas !== 0
    ? found
    : [...found, 'an MPIJob needs a Launcher'];
}

function settle({ main }: JobObjects): void {
  const spec = specOf(main);
  const limit = spec.runPolicy?.backoffLimit;
  settleKubeflow(spec, spec.mpiReplicaSpecs);
  // The limit is the launcher's alone, so a worker's policy must not raise it.
  if (spec.mpiReplicaSpecs.Launcher?.restartPolicy === 'Never') {
    spec.runPolicy = { ...spec.runPolicy, backoffLimit: limit ?? 0 };
  }
  for (const { template } of Object.values(spec.mpiReplicaSpecs)) {
    // As the operator will. Without it, the launcher would not wait for its workers' names.
    if (template.spec.hostNetwork) template.spec.dnsPolicy = 'ClusterFirstWithHostNet';
  }
  // The default starts the launcher at once, and relies on its retries until the workers are up.
  spec.launcherCreationPolicy ??= 'WaitForWorkersReady';
  const launcher = spec.mpiReplicaSpecs.Launcher?.template.spec.containers[0];
  if (launcher) defaultEnv(launcher, literalEnv(OPEN_MPI_5));
  const template = spec.mpiReplicaSpecs.Worker?.template;
  const worker = template?.spec.containers[0];
  if (!template || !worker) return;
  spellOutSshd(worker);
  passEnvThroughSshd(worker);
  if (spec.runLauncherAsWorker) addAnnotations(template, { [FIRST_INDEX]: '1' });
}

function groups({ main }: JobObjects): PodGroup[] {
  const { mpiReplicaSpecs, runPolicy } = specOf(main);
  const { name } = main.metadata;
  const peers = indexes(mpiReplicaSpecs.Worker?.replicas ?? 0).map((index) => `${name}-worker-${index}.${name}`);
  // The launcher is a Job, which retries up to the limit whatever its pod's policy.
  return kubeflowGroups(mpiReplicaSpecs).map((group) =>
    group.role === 'launcher' ? { ...group, peers, retried: Boolean(runPolicy?.backoffLimit) } : group,
  );
}

export const mpijob: Kind = {
  apiVersion: 'kubeflow.org/v2beta1',
  kind: 'MPIJob',
  addons: ['mpi-operator'],
  build,
  problems,
  settle,
  groups,
  deciders: () => ['launcher'],
  status: kubeflowStatus,
  ...podReaders((pod: V1Pod) => numberOn(pod, REPLICA_INDEX) - numberOn(pod, FIRST_INDEX)),
};
