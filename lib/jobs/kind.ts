import type { V1Container, V1Pod, V1PodSpec, V1PodTemplateSpec } from '@kubernetes/client-node';
import type { Replica } from '../metrics/spec.ts';
import type { Job } from '../plan/plan.ts';
import type { JobContext } from './context.ts';
import { ROLE_LABEL, SERVICE_LABEL } from './names.ts';
import type { KubeObject } from './objects.ts';

/** How often a replica that may restart does so, unless the user says. It is the default of a Kubernetes Job. */
export const RESTART_LIMIT = 6;

/** kubectl reads it too, so `kubectl logs` shows the benchmark. */
export const MAIN_CONTAINER = 'kubectl.kubernetes.io/default-container';

export type PodTemplate = V1PodTemplateSpec & { spec: V1PodSpec };

/** A job's objects. Kinds change them in place. */
export interface JobObjects {
  main: KubeObject;
  companions: KubeObject[];
}

/** The pods of one role. */
export interface PodGroup {
  role: string;
  replicas: number;
  template: PodTemplate;
  /** The container of `template` that runs the benchmark. */
  container: V1Container;
  /** Whether a failed replica runs again. */
  retried: boolean;
  /** Names that must resolve before it starts, relative to the namespace's DNS domain. */
  peers?: string[];
  /** A Service whose pods it must also find by their bare host names. */
  searched?: string;
  /** The ports that the operator adds to each container that does not declare their number. */
  openedPorts?: number[];
  /** Other roles start only once this one has ended. */
  prelude?: boolean;
}

export interface JobStatus {
  state: 'pending' | 'running' | 'succeeded' | 'failed';
  /** The operator's own word for it. */
  phase: string;
  reason?: string;
}

/** A config's job is built into the objects that a user might have written; from there both take one path. */
export interface Kind {
  apiVersion: string;
  kind: string;
  /** The add-ons that run it. */
  addons: string[];
  /** A manifest may have the operator make some pods only once others have ended. */
  staged?: boolean;
  /** Absent: the kind runs only from a user's manifest. */
  build?(context: JobContext, name: string): JobObjects;
  /** What the operator would refuse, or would run in a way that cannot be measured. Precedes `settle`. */
  problems?(objects: JobObjects): string[];
  /** Turns off reruns that the user did not ask for, and whatever deletes pods before their logs are read. */
  settle(objects: JobObjects): void;
  /** The lead first. Follows `settle`. */
  groups(objects: JobObjects): PodGroup[];
  /** The roles whose replicas must all exit 0 for the job to be complete. Absent: every role. */
  deciders?(job: Job): string[];
  status(object: KubeObject): JobStatus;
  replicaOf(pod: V1Pod): Replica;
}

/** The part of a kind that reads a pod, given how its operator records the pod's index within its role. */
export function podReaders(indexOf: (pod: V1Pod) => number): Pick<Kind, 'replicaOf'> {
  return {
    replicaOf(pod: V1Pod): Replica {
      const role = pod.metadata?.labels?.[ROLE_LABEL];
      if (role === undefined) return serviceReplica(pod);
      const index = indexOf(pod);
      return { name: `${role}-${index}`, role, index };
    },
  };
}

/** An index that an operator keeps in a label or an annotation. A pod that is alone in its role may have none. */
export const numberOn = (pod: V1Pod, key: string): number =>
  Number(pod.metadata?.labels?.[key] ?? pod.metadata?.annotations?.[key] ?? 0);

function serviceReplica(pod: V1Pod): Replica {
  const service = pod.metadata?.labels?.[SERVICE_LABEL];
  const own = (pod.metadata?.name ?? '').replace(/^eb-[0-9a-f]+-t\d+-(svc-)?/, '');
  const name = service === undefined || own.startsWith(service) ? own : `${service}-${own}`;
  return { name: `service-${name}`, role: 'service', index: 0 };
}

/** The container that `wanted` or the pod's annotation names, else the first. */
export function mainOf(
  { metadata, spec }: V1PodTemplateSpec,
  wanted: string | undefined = metadata?.annotations?.[MAIN_CONTAINER],
): V1Container | undefined {
  return spec?.containers.find(({ name }) => name === wanted) ?? spec?.containers[0];
}

export function podGroup(group: Omit<PodGroup, 'container'>, containerName?: string): PodGroup {
  const container = mainOf(group.template, containerName);
  if (!container) throw new Error(`role ${group.role} has no container`);
  return { ...group, container };
}

const LEADS = ['launcher', 'chief', 'master', 'leader', 'driver'];
const FOLLOWERS = ['ps', 'evaluator'];

/** Orders roles by the names that frameworks give them. */
export function leadFirst(groups: PodGroup[]): PodGroup[] {
  const rank = ({ role, prelude }: PodGroup): number =>
    prelude ? FOLLOWERS.length + 1 : LEADS.includes(role) ? -1 : FOLLOWERS.indexOf(role) + 1;
  return groups.filter(({ replicas }) => replicas > 0).toSorted((a, b) => rank(a) - rank(b));
}

export const indexes = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

/** The status of a kind that reports through conditions. Each list holds the condition types that mean that state. */
export function conditionStatus(
  object: KubeObject,
  types: { failed: string[]; succeeded: string[] },
  running: boolean,
): JobStatus {
  const conditions = (object.status as { conditions?: Condition[] } | undefined)?.conditions ?? [];
  const holding = (wanted: string[]): Condition | undefined =>
    conditions.find(({ type, status }) => status === 'True' && wanted.includes(type));
  const failure = holding(types.failed);
  if (failure) return { state: 'failed', phase: 'Failed', reason: failure.message || failure.reason };
  if (holding(types.succeeded)) return { state: 'succeeded', phase: 'Completed' };
  if (holding(['Restarting'])) return { state: 'running', phase: 'Restarting' };
  if (holding(['Suspended'])) return { state: 'pending', phase: 'Suspended' };
  return running || holding(['Running'])
    ? { state: 'running', phase: 'Running' }
    : { state: 'pending', phase: 'Pending' };
}

export const podCount = (groups: { replicas: number }[]): number =>
  groups.reduce((sum, { replicas }) => sum + replicas, 0);
