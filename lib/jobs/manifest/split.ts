import type { KindName } from '../../plan/plan.ts';
import type { JobObjects } from '../kind.ts';
import { KINDS } from '../kinds.ts';
import type { KubeObject } from '../objects.ts';

export function kindOf(object: KubeObject): KindName | undefined {
  const names = Object.keys(KINDS) as KindName[];
  return names.find((name) => KINDS[name].apiVersion === object.apiVersion && KINDS[name].kind === object.kind);
}

/** Separates a manifest's job from the objects that accompany it. */
export function splitManifest(objects: KubeObject[]): JobObjects {
  const main = objects.find(kindOf);
  if (!main) throw new Error('the manifest holds no job');
  return { main, companions: objects.filter((object) => object !== main) };
}
