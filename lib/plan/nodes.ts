import type { NodesConfig } from '../config/parts.ts';
import type { Place } from '../config/problems.ts';
import { nearest } from '../config/suggest.ts';
import { CATALOGUE, instanceType } from './catalogue.ts';
import type { Planning, Variant } from './context.ts';
import type { ManifestNeeds } from './manifest-needs.ts';
import type { InstanceType } from './plan.ts';

/** An experiment's `nodes` over the cluster's. */
export interface NodeChoice extends NodesConfig {
  hardware?: InstanceType;
  placeOf(key: keyof NodesConfig): Place;
}

export function chooseNodes(
  { value, place }: Variant,
  needs: ManifestNeeds | undefined,
  planning: Planning,
): NodeChoice {
  const { target, config, notes } = planning;
  const own = target === 'local' ? {} : (value.nodes ?? {});
  const defaults = target === 'eks' ? config.value.cluster?.nodes : undefined;
  const placeOf = (key: keyof NodesConfig): Place =>
    own[key] === undefined && defaults?.[key] !== undefined
      ? config.place.at('cluster', 'nodes', key)
      : place.at('nodes', key);
  const nodes = { ...defaults, ...own };
  const name = nodes.instanceType ?? needs?.instanceTypes?.[0];
  // A price is that of one type.
  if (name !== defaults?.instanceType && defaults?.instanceType) nodes.price = own.price;

  if (needs?.instanceTypes && !needs.instanceTypes.includes(name ?? '')) {
    const selected = needs.instanceTypes.join(' or ') || 'several types at once, and a trial runs on one';
    placeOf('instanceType').report(
      `the manifest's pods could never start on ${name ?? 'one type'}: it selects ${selected}.`,
    );
  }
  if (!name && target === 'eks' && !config.broken.has('cluster')) {
    place.report('needs an instance type on target eks. Set `nodes.instanceType` here or under `cluster`.');
  }
  const hardware = name ? instanceType(name, planning.liveTypes) : undefined;
  if (name && !hardware && target === 'eks') {
    if (!/^[a-z][-a-z0-9]*\.[-a-z0-9]+$/.test(name)) {
      placeOf('instanceType').report(
        `"${name}" is not an EC2 instance type. Expected a family and a size, such as g6.xlarge.`,
      );
    }
    const likely = nearest(name, [...CATALOGUE.keys()]);
    notes.add(
      `${name} is not in the catalogue${likely ? ` (the nearest is ${likely})` : ''}. Its GPUs, node count and price are settled when the run starts.`,
    );
  }
  return { ...nodes, instanceType: name, hardware, placeOf };
}
