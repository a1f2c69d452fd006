import { isMapping, mappingsIn, valueAt } from '../config/values.ts';
import type { KubeObject } from '../jobs/objects.ts';

const TYPE_LABEL = /^(node|beta)\.kubernetes\.io\/instance-type$/;
/** The labels that the kubelet and the cloud provider give every node, and those of a pool. */
const GIVEN_LABEL = /^((beta\.|topology\.)?kubernetes\.io|topology\.k8s\.aws|eksbench\.dev)\//;

/** The nodes that a user's manifest selects. */
export interface ManifestNeeds {
  /** The types that every selector in it allows. Absent: it selects none. */
  instanceTypes?: string[];
  /** The other labels that it selects by, and that a new node may lack. */
  labels: Set<string>;
}

export function manifestNeeds(objects: KubeObject[]): ManifestNeeds {
  const needs: ManifestNeeds = { labels: new Set() };
  const select = (label: string, values: unknown[]): void => {
    if (TYPE_LABEL.test(label)) {
      needs.instanceTypes = values.map(String).filter((type) => needs.instanceTypes?.includes(type) ?? true);
    } else if (!GIVEN_LABEL.test(label)) needs.labels.add(label);
  };
  for (const mapping of mappingsIn(objects)) {
    const selector = isMapping(mapping.nodeSelector) ? mapping.nodeSelector : {};
    for (const [label, value] of Object.entries(selector)) select(label, [value]);
    for (const term of mappingsIn(
      valueAt(mapping, ['nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution']),
    )) {
      if (term.operator === 'In' && Array.isArray(term.values)) select(String(term.key), term.values);
    }
  }
  return needs;
}
