import type { V1ContainerStateTerminated, V1Node, V1Pod } from '@kubernetes/client-node';
import { KEEPER } from '../../jobs/attach.ts';
import { extraReplica, extrasOf } from '../../jobs/extras.ts';
import { type Kind, mainOf } from '../../jobs/kind.ts';
import { imageFacts, nodeFacts } from './environment.ts';
import { containersOf, isFinished, type Ledger, type Loss, type SeenContainer, type SeenPod } from './ledger.ts';
import { breakdownOf, startError } from './pod-trouble.ts';
import { conditionOf, nameOf, statusOf, timeOf } from './pods.ts';

export function meet(pod: V1Pod, kind: Kind, now: number): SeenPod {
  const replica = kind.replicaOf(pod);
  return {
    uid: pod.metadata?.uid ?? '',
    name: nameOf(pod),
    replica,
    container: mainOf(pod)?.name ?? '',
    extras: extrasOf(pod).map((container) => ({ replica: extraReplica(replica, container), container, attempts: [] })),
    hasKeeper: pod.spec?.containers.some(({ name }) => name === KEEPER) ?? false,
    standsAlone: !pod.metadata?.ownerReferences?.length,
    restartsInPlace: pod.spec?.restartPolicy !== 'Never',
    createdAt: timeOf(pod.metadata?.creationTimestamp) ?? now,
    seenAt: now,
    facts: {},
    attempts: [],
  };
}

export function observePod(seen: SeenPod, pod: V1Pod, now: number): void {
  seen.node = pod.spec?.nodeName;
  const loss = isFinished(seen) ? undefined : lossOf(pod, seen.container);
  if (loss && (!seen.loss || seen.loss.cause === 'deletion')) seen.loss = { ...loss, seenAt: seen.loss?.seenAt ?? now };
  for (const each of containersOf(seen)) observeAttempts(each, pod, now);
  const { state, imageID } = statusOf(pod, seen.container) ?? {};
  if (state?.running || state?.terminated) seen.facts = imageFacts(mainOf(pod)?.image, imageID);
}

function observeAttempts(seen: SeenContainer, pod: V1Pod, now: number): void {
  const status = statusOf(pod, seen.container);
  if (!status) return;
  const { state, lastState, restartCount } = status;
  const note = (count: number, start?: Date, ended?: V1ContainerStateTerminated): void => {
    let attempt = seen.attempts.find((entry) => entry.restartCount === count);
    if (!attempt) {
      if (count < (seen.attempts.at(-1)?.restartCount ?? 0)) return;
      // A container that could not be started has the start time 0.
      attempt = { restartCount: count, startedAt: timeOf(start) || (timeOf(ended?.finishedAt) ?? now) };
      seen.attempts.push(attempt);
    }
    if (!ended) return;
    const { exitCode: code, reason = '', finishedAt } = ended;
    attempt.exit ??= { code, reason, message: startError(ended), at: timeOf(finishedAt) ?? now, seenAt: now };
  };
  // While a container waits to be restarted, its count is still that of its last state.
  const last = lastState?.terminated;
  if (last) note(state?.waiting ? restartCount : restartCount - 1, last.startedAt, last);
  if (state?.running || state?.terminated) {
    note(restartCount, (state.running ?? state.terminated)?.startedAt, state.terminated);
  }
}

export function observeRemoval(seen: SeenPod, now: number): void {
  seen.gone = true;
  if (!isFinished(seen)) seen.loss ??= { cause: 'deletion', reason: DELETED, seenAt: now };
}

/** `node` is undefined once it has left the cluster. */
export function observeNode(ledger: Ledger, seen: SeenPod, node: V1Node | undefined, now: number): void {
  const name = seen.node ?? '';
  const ready = node?.status?.conditions?.find(({ type }) => type === 'Ready');
  if (node && ready?.status === 'True') {
    ledger.nodes[name] ??= nodeFacts(node);
    // A node is cordoned and drained when it is about to be taken away.
    if (seen.loss?.cause === 'eviction' && node.spec?.unschedulable) {
      seen.loss = { ...seen.loss, cause: 'node', reason: `node lost: ${name} was drained, and its pod evicted` };
    }
    return;
  }
  const hadIt = Object.hasOwn(ledger.nodes, name) || (node !== undefined && seen.attempts.length > 0);
  if (!hadIt || seen.loss?.cause === 'node' || (isFinished(seen) && !seen.loss)) return;
  const how = node ? `is not ready (${ready?.message ?? ready?.reason})` : 'has left the cluster';
  seen.loss = { cause: 'node', reason: `node lost: ${name} ${how}`, seenAt: seen.loss?.seenAt ?? now };
}

const DELETED = 'its pod was deleted or evicted before it had finished';
const NODE_LOSSES = ['DeletionByTaintManager', 'DeletionByPodGC', 'NodeLost', 'NodeShutdown', 'Shutdown', 'Terminated'];

function lossOf(pod: V1Pod, container: string): Omit<Loss, 'seenAt'> | undefined {
  const { phase, reason, message } = pod.status ?? {};
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata ?? {};
  const deletedAt = timeOf(deletionTimestamp);
  const exitedAt = timeOf(statusOf(pod, container)?.state?.terminated?.finishedAt);
  // Both may have happened since we last looked.
  if (deletedAt && exitedAt && exitedAt < deletedAt - deletionGracePeriodSeconds * 1000) return undefined;
  const target = conditionOf(pod, 'DisruptionTarget');
  const disruption = target?.status === 'True' && (deletedAt || phase === 'Failed') ? target : undefined;
  const why = message ?? disruption?.message ?? reason ?? disruption?.reason;
  if ([reason, disruption?.reason].some((word) => word && NODE_LOSSES.includes(word))) {
    return { cause: 'node', reason: `node lost: ${pod.spec?.nodeName}: ${why}` };
  }
  if (disruption || reason === 'Evicted') return { cause: 'eviction', reason: `evicted: ${why}` };
  if (deletedAt) return { cause: 'deletion', reason: DELETED };
  const breakdown = phase === 'Failed' && reason ? `${reason}: ${why}` : breakdownOf(pod);
  return breakdown ? { cause: 'breakdown', reason: breakdown } : undefined;
}
