import type { V1Container, V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';
import { ACCELERATORS } from './placement.ts';
import { parseQuantity } from './quantity.ts';

/** By resource name, in cores, bytes and devices. */
export type Amounts = Record<string, number>;

function parsed(quantities: Record<string, string> = {}): Amounts {
  return Object.fromEntries(Object.entries(quantities).map(([name, text]) => [name, parseQuantity(`${text}`) ?? 0]));
}

/** A limit stands for a request that is left out. */
export const requestsOf = ({ resources }: { resources?: V1ResourceRequirements }): Amounts =>
  parsed({ ...resources?.limits, ...resources?.requests });

function combine(all: Amounts[], merge: (a: number, b: number) => number): Amounts {
  const result = new Map<string, number>();
  for (const [name, amount] of all.flatMap(Object.entries)) result.set(name, merge(result.get(name) ?? 0, amount));
  return Object.fromEntries(result);
}

const total = (containers: V1Container[]): Amounts => combine(containers.map(requestsOf), (a, b) => a + b);
export const isSidecar = ({ restartPolicy }: V1Container): boolean => restartPolicy === 'Always';

/** What a pod's containers request while its workload runs. */
export const runningRequests = ({ containers, initContainers = [] }: V1PodSpec): Amounts =>
  total([...containers, ...initContainers.filter(isSidecar)]);

/** The room that the scheduler sets aside for a pod, as `PodRequests` of k8s.io/component-helpers works it out. */
export function podRequests(pod: V1PodSpec): Amounts {
  const { initContainers = [], resources } = pod;
  // An init container runs beside the sidecars that come before it.
  const starting = initContainers.map((init, at) => total([...initContainers.slice(0, at).filter(isSidecar), init]));
  const ofContainers = combine([runningRequests(pod), ...starting], Math.max);
  return { ...parsed(resources?.limits), ...ofContainers, ...parsed(resources?.requests) };
}

export const acceleratorsIn = (amounts: Amounts): number =>
  Math.max(...Object.values(ACCELERATORS).map((resource) => amounts[resource] ?? 0));
