import { isMapping, mappingsIn, valueAt } from '../config/values.ts';
import type { KubeObject } from '../jobs/objects.ts';

const TYPE_LABEL = /^(node|beta)\.kubernetes\.io\/instance-type$/;

/** What a user's manifest asks of its nodes. */
export interface ManifestNeeds {
  /** The types that every selector in it allows. Absent: it selects none. */
  instanceTypes?: string[];
  efaDevices: number;
  neuron: boolean;
}

export function manifestNeeds(objects: KubeObject[]): ManifestNeeds {
  const needs: ManifestNeeds = { efaDevices: 0, neuron: false };
  const allow = (types: unknown[]): void => {
    needs.instanceTypes = types.map(String).filter((type) => needs.instanceTypes?.includes(type) ?? true);
  };
  for (const mapping of mappingsIn(objects)) {
    const selector = isMapping(mapping.nodeSelector) ? mapping.nodeSelector : {};
    for (const [key, type] of Object.entries(selector)) if (TYPE_LABEL.test(key)) allow([type]);
    for (const term of mappingsIn(
      valueAt(mapping, ['nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution']),
    )) {
      if (TYPE_LABEL.test(String(term.key)) && term.operator === 'In' && Array.isArray(term.values)) allow(term.values);
    }
    needs.efaDevices = Math.max(needs.efaDevices, Number(mapping['vpc.amazonaws.com/efa']) || 0);
    needs.neuron ||= 'aws.amazon.com/neuron' in mapping;
  }
  return needs;
}
