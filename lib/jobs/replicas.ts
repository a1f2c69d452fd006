import type { Replica } from '../metrics/spec.ts';
import type { Job } from '../plan/plan.ts';
import { EXTRA_ROLE } from './extras.ts';
import { indexes } from './kind.ts';
import { launcherWorks } from './kinds/mpijob.ts';
import { mpiRoles, restartsOn } from './kinds/volcano-options.ts';
import { KINDS } from './kinds.ts';
import { type Address, RANK_VARIABLES, torchEnv } from './rendezvous.ts';

export type { Address } from './rendezvous.ts';

export interface JobReplica extends Replica {
  /** The job is complete when all of these have exited 0. */
  decides: boolean;
}

/** The lead first. With `tasks`, one for each task. */
export function replicasOf(job: Job): JobReplica[] {
  const deciders = KINDS[job.kind].deciders?.(job);
  return job.roles.flatMap(({ name: role, replicas }) =>
    indexes(job.tasks ?? replicas).map((index) => ({
      name: `${role}-${index}`,
      role,
      index,
      decides: deciders?.includes(role) ?? true,
    })),
  );
}

/** False for the roles that only coordinate or prepare, and so get no GPUs or EFA devices by default. */
export function isCompute(job: Job, role: string): boolean {
  if (job.roles.some(({ name, prepares }) => name === role && prepares)) return false;
  return role === 'launcher' ? launcherWorks(job) : role !== 'ps' && role !== mpiRoles(job)?.master;
}

/** The roles that `replicas` counts, and that a per-replica value stands for. An evaluator does not train. */
export function sharesWork(job: Job, role: string): boolean {
  return isCompute(job, role) && role !== 'evaluator' && role !== EXTRA_ROLE;
}

/** Whether some of the job's pods may be made only once others have ended. */
export const runsInTurns = ({ kind, tasks, manifest }: Job): boolean =>
  tasks !== undefined || Boolean(manifest && KINDS[kind].staged);

/** Whether the user lets a replica run again after it failed, or after its pod was evicted or deleted. */
export function mayRestart(job: Job, role: string, cause: 'failure' | 'eviction'): boolean {
  if (restartsOn(job, role, cause)) return true;
  return cause === 'failure' && job.roles.some(({ name, restartPolicy }) => name === role && restartPolicy !== 'Never');
}

/** The variables by which a replica of a `job`, `pytorchjob` or `tfjob` finds the others, as on a cluster. */
export function rendezvousEnv(
  job: Job,
  replica: Replica,
  addressOf: (replica: Replica) => Address,
): Record<string, string> {
  const role = job.roles.find(({ name }) => name === replica.role);
  if (!role) throw new Error(`the job has no role ${replica.role}`);
  const completion: Record<string, string> = job.kind === 'job' ? { JOB_COMPLETION_INDEX: String(replica.index) } : {};
  if (job.tasks !== undefined) return { ...completion, RANK: String(replica.index) };
  const replicas = replicasOf(job);
  if (job.kind === 'tfjob') return { TF_CONFIG: tfConfig(replicas, replica, addressOf) };
  const rank = String(replicas.findIndex(({ name }) => name === replica.name));
  return {
    ...completion,
    ...torchEnv(role, replicas.length, addressOf(replicas[0] ?? replica)),
    ...Object.fromEntries(RANK_VARIABLES.map((name) => [name, rank])),
  };
}

function tfConfig(replicas: Replica[], own: Replica, addressOf: (replica: Replica) => Address): string {
  const cluster = new Map<string, string[]>();
  for (const replica of replicas) {
    const { host, port } = addressOf(replica);
    cluster.set(replica.role, [...(cluster.get(replica.role) ?? []), `${host}:${port}`]);
  }
  const task = { type: own.role, index: own.index };
  return JSON.stringify({ cluster: Object.fromEntries(cluster), task, environment: 'cloud' });
}
