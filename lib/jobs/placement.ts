import type { V1PodSpec, V1Toleration } from '@kubernetes/client-node';
import type { Case, Plan, Pool } from '../plan/plan.ts';
import type { Placement } from './context.ts';
import { POOL_LABEL } from './names.ts';

export const ACCELERATOR_LABEL = 'eksbench.dev/accelerator';
export const EFA_LABEL = 'eksbench.dev/efa';
export const HOSTNAME_LABEL = 'kubernetes.io/hostname';

/** The extended resource of each kind of accelerator. By convention it is also the key of its nodes' taint. */
export const ACCELERATORS = { nvidia: 'nvidia.com/gpu', neuron: 'aws.amazon.com/neuron' } as const;
export const EFA_RESOURCE = 'vpc.amazonaws.com/efa';

const toleration = (key: string): V1Toleration => ({ key, operator: 'Exists', effect: 'NoSchedule' });

/** For a DaemonSet that must reach the nodes of any pool. */
export const POOL_TOLERATIONS: V1Toleration[] = [...Object.values(ACCELERATORS), POOL_LABEL].map(toleration);

/** The labels of a pool's nodes. Trials select by the first, and device plugins by the others. */
export function nodeLabels(pool: Pool): Record<string, string> {
  const accelerator = pool.nodes?.hardware?.accelerator?.kind;
  return {
    [POOL_LABEL]: pool.id,
    ...(accelerator && { [ACCELERATOR_LABEL]: accelerator }),
    ...(pool.nodes?.efa && { [EFA_LABEL]: 'true' }),
  };
}

/** Keeps CoreDNS and the operators off nodes that are measured, and that are terminated without a drain. */
export function nodeTaint(pool: Pool): { key: string; value: string; effect: 'NoSchedule' } {
  const accelerator = pool.nodes?.hardware?.accelerator?.kind;
  return { key: accelerator ? ACCELERATORS[accelerator] : POOL_LABEL, value: 'true', effect: 'NoSchedule' };
}

export function poolPlacement(pool: Pick<Pool, 'id'>): Placement {
  return { nodeSelector: { [POOL_LABEL]: pool.id }, tolerations: POOL_TOLERATIONS };
}

export function placementOf(plan: Pick<Plan, 'target'>, trialCase: Case): Placement {
  if (plan.target === 'eks') return poolPlacement({ id: trialCase.pool });
  const workloads = [...trialCase.job.roles, ...trialCase.services];
  const usesGpus = workloads.some((workload) => 'gpus' in workload && workload.gpus > 0);
  return { nodeSelector: {}, tolerations: usesGpus ? [toleration(trialCase.gpuResource)] : [] };
}

/** Adds the placement to what the pod already asks for. */
export function place(pod: V1PodSpec, { nodeSelector, tolerations, hostnames }: Placement): void {
  if (Object.keys(nodeSelector).length > 0) pod.nodeSelector = { ...pod.nodeSelector, ...nodeSelector };
  if (tolerations.length > 0) pod.tolerations = [...(pod.tolerations ?? []), ...structuredClone(tolerations)];
  if (!hostnames) return;
  pod.affinity ??= {};
  pod.affinity.nodeAffinity ??= {};
  const affinity = pod.affinity.nodeAffinity;
  affinity.requiredDuringSchedulingIgnoredDuringExecution ??= { nodeSelectorTerms: [{}] };
  // Terms are alternatives, so each needs the condition.
  for (const term of affinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms) {
    term.matchExpressions = [
      ...(term.matchExpressions ?? []),
      { key: HOSTNAME_LABEL, operator: 'In', values: [...hostnames] },
    ];
  }
}
