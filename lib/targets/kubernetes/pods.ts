import type { V1ContainerStatus, V1Pod, V1PodCondition, V1PodSpec } from '@kubernetes/client-node';
import { KEEPER } from '../../jobs/attach.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { KubeApi, Selection, WatchEvent } from './api.ts';

export const POD = { apiVersion: 'v1', kind: 'Pod' } as const;

export const nameOf = (object: { metadata?: { name?: string } }): string => object.metadata?.name ?? '';

/** The client's types say Date, where the API gives a string. */
export const timeOf = (time: Date | string | undefined): number | undefined =>
  time ? Date.parse(String(time)) : undefined;

export const statusesOf = (pod: V1Pod): V1ContainerStatus[] => [
  ...(pod.status?.initContainerStatuses ?? []),
  ...(pod.status?.containerStatuses ?? []),
];

export const statusOf = (pod: V1Pod, container: string): V1ContainerStatus | undefined =>
  statusesOf(pod).find(({ name }) => name === container);

export const conditionOf = (pod: V1Pod, type: string): V1PodCondition | undefined =>
  pod.status?.conditions?.find((condition) => condition.type === type);

/** Nothing but our keeper can be running in it. */
export function isIdle(pod: V1Pod): boolean {
  const { nodeName, containers = [], restartPolicy } = pod.spec ?? {};
  if (!nodeName || pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed') return true;
  return containers.every(({ name }) => {
    const exit = statusOf(pod, name)?.state?.terminated;
    return (
      name === KEEPER || (exit && (restartPolicy === 'Never' || (restartPolicy === 'OnFailure' && !exit.exitCode)))
    );
  });
}

/** Every pod template, wherever its kind keeps it. */
export function podSpecsIn(value: KubeObject[] | unknown): V1PodSpec[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray((value as V1PodSpec).containers)) return [value as V1PodSpec];
  return Object.values(value).flatMap(podSpecsIn);
}

/** Brings a map of objects by name up to date. */
export function absorb<Found extends { metadata?: { name?: string } }>(
  known: Map<string, Found>,
  event: WatchEvent<Found>,
): void {
  if (event.type === 'listed') known.clear();
  if (event.type === 'deleted') known.delete(nameOf(event.object));
  else for (const object of event.type === 'listed' ? event.objects : [event.object]) known.set(nameOf(object), object);
}

/** The first answer that `look` gives about the selected pods, or undefined if `ms` pass without one. */
export async function awaitPods<Answer>(
  { api, clock, ms }: { api: KubeApi; clock: Clock; ms: number },
  selection: Omit<Selection, 'apiVersion' | 'kind'>,
  look: (pods: V1Pod[]) => Answer | undefined | Promise<Answer | undefined>,
): Promise<Answer | undefined> {
  const done = new AbortController();
  void clock.sleep(ms, done.signal).then(() => done.abort());
  const pods = new Map<string, V1Pod>();
  try {
    for await (const event of api.watch<V1Pod>({ ...POD, ...selection }, done.signal)) {
      absorb(pods, event);
      const answer = await look([...pods.values()]);
      if (answer !== undefined) return answer;
    }
    return undefined;
  } finally {
    done.abort();
  }
}
