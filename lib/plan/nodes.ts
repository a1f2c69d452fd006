import { LIMITS } from '../config/limits.ts';
import type { NodesConfig } from '../config/parts.ts';
import { type Place, pathText } from '../config/problems.ts';
import { nearest } from '../config/suggest.ts';
import { isCompute } from '../jobs/replicas.ts';
import { CATALOGUE, instanceType } from './catalogue.ts';
import type { Planning, Variant } from './context.ts';
import type { ManifestNeeds } from './manifest-needs.ts';
import { howManyFit, nodesNeeded, type PodGroup, requestOf, roomOn } from './packing.ts';
import type { InstanceType, Job, Service } from './plan.ts';

/** An experiment's `nodes` over the cluster's. */
export interface NodeChoice extends NodesConfig {
  hardware?: InstanceType;
  placeOf(key: keyof NodesConfig): Place;
}

export interface Sizing {
  nodeCount: number;
  efaDevices: number;
  /** Whether the nodes get EFA interfaces, even if this case withholds them. */
  wantsEfaNodes: boolean;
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

function checkFit(group: PodGroup, hardware: InstanceType, place: Place): boolean {
  const room = roomOn(hardware);
  const [cpu, memoryMiB, gpus] = requestOf(group);
  const asks = `${group.name} asks for`;
  if (gpus > room[2])
    place.at('gpus').report(`${asks} ${gpus} GPUs in each pod, but a ${hardware.name} has ${room[2]}.`);
  if (cpu > room[0])
    place.at('resources').report(`${asks} ${cpu} CPUs, but a ${hardware.name} leaves ${room[0]} for jobs.`);
  if (memoryMiB > room[1]) {
    place
      .at('resources')
      .report(`${asks} ${group.resources.memory} of memory, but a ${hardware.name} leaves ${room[1]}Mi for jobs.`);
  }
  return howManyFit(requestOf(group), room) > 0;
}

function countNodes(groups: PodGroup[], unmeasured: number, nodes: NodeChoice, place: Place): number {
  const { hardware, count } = nodes;
  if (!hardware) return count ?? unmeasured;
  if (groups.filter((group) => !checkFit(group, hardware, place)).length) return count ?? 1;
  const needed = nodesNeeded(groups, roomOn(hardware));
  if (count && count < needed) {
    nodes
      .placeOf('count')
      .report(
        `${count} is too few: the pods of ${pathText(place.path)} need ${needed} × ${hardware.name}. Leave it out, and it is worked out.`,
      );
  }
  if (needed > LIMITS.nodes) place.report(`needs ${needed} nodes, and the limit is ${LIMITS.nodes}.`);
  return count ?? needed;
}

export function sizeCase(
  variant: Variant,
  job: Job,
  services: Service[],
  nodes: NodeChoice,
  needs: ManifestNeeds | undefined,
  planning: Planning,
): Sizing {
  if (planning.target === 'local') return { nodeCount: 1, efaDevices: 0, wantsEfaNodes: false };
  const { value: experiment, place } = variant;
  const compute = job.roles.filter(({ name }) => isCompute(job, name));
  const pods = Math.max(
    compute.reduce((sum, { replicas }) => sum + replicas, 0),
    1,
  );
  const containers = services.flatMap((service) => (service.type === 'container' ? [{ ...service, replicas: 1 }] : []));
  if (containers.length < services.length && !nodes.count && planning.target === 'eks') {
    planning.notes.add(
      `${experiment.name}: its node count leaves out what chart and manifest services request. Set nodes.count if they need more.`,
    );
  }
  const nodeCount = countNodes([...job.roles, ...containers], job.tasks ? 1 : pods, nodes, place);

  const { efa } = experiment;
  const onNode = nodes.efa === false ? 0 : nodes.hardware?.efaInterfaces;
  const share = onNode === undefined ? undefined : Math.floor(onNode / Math.ceil(pods / nodeCount));
  const spansNodes = planning.target === 'eks' && pods > 1 && nodeCount > 1 && !job.tasks && !needs;
  const asked = typeof efa === 'number' ? efa : efa === false ? 0 : needs?.efaDevices || undefined;
  const efaDevices = asked ?? (efa || spansNodes ? (share ?? 0) : 0);
  if ((efa || asked) && share !== undefined && share < (asked ?? 1)) {
    const has =
      nodes.efa === false
        ? '`nodes.efa` is false'
        : `a ${nodes.instanceType} has ${onNode}, and this puts ${Math.ceil(pods / nodeCount)} pod(s) on each`;
    place.at('efa').report(`each pod asks for ${asked ?? 'its share of the'} EFA devices, but ${has}.`);
  } else if (efa === true && !efaDevices && planning.target === 'kubernetes') {
    place
      .at('efa')
      .report(
        'needs to know how many devices a node has. Give the number for each pod, such as `efa: 32`, or a known `nodes.instanceType`.',
      );
  } else if (spansNodes && efa === undefined && onNode && !efaDevices) {
    planning.notes.add(
      `${experiment.name}: runs without EFA, because a ${nodes.instanceType} has fewer EFA devices than it gets pods.`,
    );
  }
  if (nodes.efa && onNode === 0) nodes.placeOf('efa').report(`a ${nodes.instanceType} has no EFA.`);
  return {
    nodeCount,
    efaDevices,
    wantsEfaNodes: efaDevices > 0 || (Boolean(onNode) && (spansNodes || Boolean(needs?.efaDevices))),
  };
}
