import type { V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { KEEPER } from '../../jobs/attach.ts';
import { extrasOf } from '../../jobs/extras.ts';
import { mainOf } from '../../jobs/kind.ts';
import { isSidecar } from '../../jobs/requests.ts';
import type { KeptEvent } from './events.ts';
import { START_FAILURES } from './ledger.ts';
import { conditionOf, nameOf, statusesOf, statusOf, timeOf } from './pods.ts';

/** Something that keeps a job from starting, and how long it may last before the trial is given up. */
export interface Trouble {
  /** Stays the same while the kubelet alternates between an error and its back-off. */
  kind: string;
  reason: string;
  patienceMs: number;
}

/** Long enough for the kubelet's next two tries. */
const RETRIES_MS = 45_000;
/** Long enough for an autoscaler to speak, or for an operator to make what the pod needs. */
const MOMENT_MS = 15_000;
const PULL_ERRORS = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull', 'ImageInspectError'];
const START_ERRORS = ['CreateContainerConfigError', 'CreateContainerError', 'RunContainerError'];
const FINAL_PULL_ERROR =
  /InvalidImageName|NeverPull|not found|manifest unknown|unauthorized|denied|forbidden|authorization failed|no match for platform|no such host/i;
const MISSING_SECRET = /secrets? ".*" not found|couldn't find key .* in Secret|non-existent secret key/;
/** How Kubernetes and Volcano, the training operator, the MPI operator, JobSet and Trainer say it. */
const CREATE_FAILURES = /^(FailedCreate(Pod)?|MPIJobFailed|(Job|TrainJobResources)CreationFailed)$/;
const AUTOSCALING = ['TriggeredScaleUp', 'Nominated'];

export function troubleOf(pod: V1Pod, allEvents: KeptEvent[] = []): Trouble | undefined {
  for (const { name, image, state } of statusesOf(pod)) {
    const { reason = '', message = reason } = state?.waiting ?? {};
    if (PULL_ERRORS.includes(reason)) {
      const patienceMs = FINAL_PULL_ERROR.test(`${reason} ${message}`) ? 0 : RETRIES_MS;
      return { kind: 'pull', reason: `image ${image} cannot be pulled: ${message}`, patienceMs };
    }
    if (MISSING_SECRET.test(message)) return { kind: 'secret', reason: `missing secret: ${message}`, patienceMs: 0 };
    if (START_ERRORS.includes(reason)) {
      return { kind: 'start', reason: `container ${name} cannot start: ${message}`, patienceMs: MOMENT_MS };
    }
  }
  const events = allEvents.filter(({ name }) => name === nameOf(pod));
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False' && scheduled.reason === 'Unschedulable') {
    const why = scheduled.message ?? '';
    // The scheduler looks for pods to preempt only on nodes that could hold this one.
    const hopeless = /Preemption is not helpful/.test(why) && !/No preemption victims|unbound immediate/.test(why);
    const growing = events.some(({ reason }) => AUTOSCALING.includes(reason));
    const reason = `unschedulable: ${why.replace(/\s*(no new claims to deallocate, )?preemption:.*/s, '')}`;
    if (growing) return { kind: 'scaling', reason, patienceMs: Number.POSITIVE_INFINITY };
    return { kind: 'schedule', reason, patienceMs: hopeless ? MOMENT_MS : Number.POSITIVE_INFINITY };
  }
  // A pod gets its sandbox once its volumes are mounted.
  const mounted = conditionOf(pod, 'PodReadyToStartContainers')?.status === 'True';
  const mount = events.findLast(({ reason, message }) => reason === 'FailedMount' && MISSING_SECRET.test(message));
  if (mount && !mounted) return { kind: 'mount', reason: `missing secret: ${mount.message}`, patienceMs: MOMENT_MS };
  return undefined;
}

/** The container, other than the workload, through which a pod has failed. */
export function brokenContainer(pod: V1Pod): V1ContainerStatus | undefined {
  const keeper = statusesOf(pod).filter(({ name }) => name === KEEPER);
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const endOf = (status?: V1ContainerStatus): number =>
    timeOf(status?.state?.terminated?.finishedAt) ?? Number.POSITIVE_INFINITY;
  const workloadEnd = endOf(statusOf(pod, mainOf(pod)?.name ?? ''));
  // One that ends with the workload, or after it, may only have lost its peer.
  const beside = containerStatuses.filter(
    (status) => extrasOf(pod).includes(status.name) && endOf(status) < workloadEnd,
  );
  const others = pod.spec?.restartPolicy === 'Never' ? [...initContainerStatuses, ...beside] : [];
  return [...others, ...keeper].find(({ name, state }) => {
    const { exitCode = 0, reason } = state?.terminated ?? {};
    const restarts = pod.spec?.initContainers?.some((init) => init.name === name && isSidecar(init));
    return exitCode !== 0 && !restarts && (name !== KEEPER || reason === 'StartError');
  });
}

export function breakdownOf(pod: V1Pod): string | undefined {
  const broken = brokenContainer(pod);
  const ended = broken?.state?.terminated;
  return (
    ended && `container ${broken.name} failed with exit code ${ended.exitCode} (${startError(ended) || ended.reason})`
  );
}

/** Why a container's program could not be run. Any other message is its own text, maybe cut in mid-secret. */
export const startError = ({ reason = '', message = '' }: V1ContainerStateTerminated): string =>
  START_FAILURES.includes(reason) ? message.trim() : '';

/** What an operator or controller says when it cannot make the job's pods. */
export function jobTrouble(events: KeptEvent[]): Trouble | undefined {
  const invalid = events.find(({ reason }) => reason === 'ValidationError' || reason.endsWith('FailedValidation'));
  if (invalid) return { kind: 'invalid', reason: `spec rejected by the operator: ${invalid.message}`, patienceMs: 0 };
  const refusal = events.findLast(
    ({ reason, message }) => CREATE_FAILURES.test(reason) && /is (forbidden|invalid)/.test(message),
  );
  // Volcano makes no pods until its queue has room for the whole gang.
  const gang = events.findLast(({ reason }) => reason === 'PodGroupPending');
  if (!refusal) {
    return gang && { kind: 'schedule', reason: `unschedulable: ${gang.message}`, patienceMs: Number.POSITIVE_INFINITY };
  }
  // A quota that is used up may be freed.
  const reason = `spec rejected by the cluster: ${refusal.message}`;
  return /exceeded quota/.test(reason)
    ? { kind: 'schedule', reason, patienceMs: Number.POSITIVE_INFINITY }
    : { kind: 'create', reason, patienceMs: MOMENT_MS };
}
