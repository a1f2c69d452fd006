import type { V1Container } from '@kubernetes/client-node';
import type { PodTemplate } from '../jobs/kind.ts';
import type { KubeObject } from '../jobs/objects.ts';

export const templatesOf = (objects: KubeObject[]): PodTemplate[] =>
  objects
    .filter(({ kind }) => ['Deployment', 'DaemonSet', 'Job'].includes(kind))
    .map(({ spec }) => (spec as { template: PodTemplate }).template);

/** Changes every container that the objects run, and gives the objects back. */
export function withContainers(objects: KubeObject[], change: (container: V1Container) => void): KubeObject[] {
  for (const { spec } of templatesOf(objects)) spec.containers.forEach(change);
  return objects;
}
