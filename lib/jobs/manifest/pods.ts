import type { V1PodSpec } from '@kubernetes/client-node';
import type { Job } from '../../plan/plan.ts';
import { KEEPER, keeperResources, keepsOutput } from '../attach.ts';
import { KINDS } from '../kinds.ts';
import type { KubeObject } from '../objects.ts';
import { podTemplateOf } from './companions.ts';
import { splitManifest } from './split.ts';

export interface ManifestPods {
  /** A role of the job, or the kind and name of an object beside it. */
  name: string;
  replicas: number;
  spec: V1PodSpec;
}

/** Every pod that a manifest's trial puts on its nodes, with the containers that take room there. */
export function manifestPods({ kind, tasks }: Job, objects: KubeObject[]): ManifestPods[] {
  const parts = splitManifest(structuredClone(objects));
  KINDS[kind].settle(parts);
  const roles = KINDS[kind].groups(parts).map((group) => {
    const { spec } = group.template;
    if (keepsOutput(group, tasks)) {
      spec.containers.push({ name: KEEPER, resources: keeperResources(group.container, true) });
    }
    return { name: group.role, replicas: group.replicas, spec };
  });
  const companions = parts.companions.flatMap((object) => {
    const spec = podTemplateOf(object)?.spec;
    if (!spec) return [];
    const { replicas = 1 } = object.spec as { replicas?: number };
    return [{ name: `${object.kind} ${object.metadata.name}`, replicas, spec }];
  });
  return [...roles, ...companions];
}
