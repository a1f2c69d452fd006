import type { V1Node } from '@kubernetes/client-node';
import type { Environment } from '../../results/record.ts';

export const INSTANCE_TYPE_LABEL = 'node.kubernetes.io/instance-type';

const LABELS = {
  instanceType: INSTANCE_TYPE_LABEL,
  zone: 'topology.kubernetes.io/zone',
  gpu: 'nvidia.com/gpu.product',
  driver: 'nvidia.com/cuda.driver-version.full',
};

export function nodeFacts(node: V1Node): Environment {
  const facts = Object.entries(LABELS).map(([fact, label]) => [fact, node.metadata?.labels?.[label]]);
  return Object.fromEntries(facts.filter(([, value]) => value));
}

/** From the NVIDIA driver's files under /proc. */
export function gpuFacts(text: string): Environment {
  const driver = /^NVRM version:.*?\s(\d+\.\d+(?:\.\d+)?)\s/m.exec(text)?.[1];
  const gpu = /^Model:\s*(.*\S)/m.exec(text)?.[1];
  return { ...(driver && { driver }), ...(gpu && { gpu }) };
}

export function imageFacts(image = '', imageId = ''): Environment {
  const imageDigest = /sha256:[0-9a-f]{64}$/.exec(imageId)?.[0];
  return { ...(image && { image }), ...(imageDigest && { imageDigest }) };
}

/** Where replicas differ, as when a tag moves between two pulls, every value is shown. */
export function mergeFacts(each: Environment[]): Environment {
  const names = new Set(each.flatMap(Object.keys));
  const valuesOf = (name: string): string[] => [...new Set(each.flatMap((facts) => facts[name] ?? []))].sort();
  return Object.fromEntries([...names].map((name) => [name, valuesOf(name).join(', ')]));
}
