import { LIMITS } from '../config/limits.ts';
import { type Place, pathText } from '../config/problems.ts';
import { podCount } from '../jobs/kind.ts';
import { ACCELERATORS, EFA_RESOURCE } from '../jobs/placement.ts';
import { isCompute } from '../jobs/replicas.ts';
import type { Planning, Variant } from './context.ts';
import type { ManifestNeeds } from './manifest-needs.ts';
import type { ManifestRequests } from './manifest-requests.ts';
import type { NodeChoice } from './nodes.ts';
import { howManyFit, nodesNeeded, type PodGroup, requestOf, roomOn } from './packing.ts';
import type { InstanceType, Job, Service } from './plan.ts';

export interface Sizing {
  nodeCount: number;
  efaDevices: number;
  /** Whether the nodes get EFA interfaces, even if this case withholds them. */
  wantsEfaNodes: boolean;
}

/** A manifest decides what its pods request, so a fault in that is the manifest's. */
const requestPlace = ({ value, place }: Variant, key: string): Place => place.at(value.manifest ? 'manifest' : key);

/** What a manifest takes for granted of the cluster that it was written for. */
function checkNeeds(
  { devices, labels }: ManifestNeeds & ManifestRequests,
  { hardware }: NodeChoice,
  variant: Variant,
  planning: Planning,
): void {
  const { value, place } = variant;
  const accelerator = hardware?.accelerator && ACCELERATORS[hardware.accelerator.kind];
  const known: string[] = Object.values(ACCELERATORS);
  for (const device of devices.filter((each) => each !== accelerator && each !== EFA_RESOURCE)) {
    if (!known.includes(device)) {
      if (planning.target === 'eks')
        planning.notes.add(
          `${value.name}: its node count leaves out ${device}. Set nodes.count if its pods need more.`,
        );
    } else if (accelerator)
      place.at('manifest').report(`asks for ${device}, but a ${hardware.name} has ${accelerator}.`);
  }
  if (planning.target !== 'eks' || labels.size === 0) return;
  planning.notes.add(
    `${value.name}: the manifest selects nodes by ${[...labels].join(', ')}, which eksbench does not set. Unless the AMI or an add-on does, its pods will not start.`,
  );
}

function checkFit(group: PodGroup, hardware: InstanceType, variant: Variant): boolean {
  const room = roomOn(hardware);
  const [cpu, memoryMiB, gpus] = requestOf(group);
  const refuse = (key: string, asked: string, has: string): undefined =>
    requestPlace(variant, key).report(`${group.name} asks for ${asked}, but a ${hardware.name} ${has}.`);
  if (gpus > room[2]) refuse('gpus', `${gpus} GPUs in each pod`, `has ${room[2]}`);
  if (cpu > room[0]) refuse('resources', `${cpu} CPUs`, `leaves ${room[0]} for jobs`);
  if (memoryMiB > room[1]) refuse('resources', `${group.resources.memory} of memory`, `leaves ${room[1]}Mi for jobs`);
  return howManyFit(requestOf(group), room) > 0;
}

function countNodes(groups: PodGroup[], unmeasured: number, nodes: NodeChoice, variant: Variant): number {
  const { place } = variant;
  const { hardware, count } = nodes;
  if (!hardware) return count ?? unmeasured;
  if (groups.filter((group) => !checkFit(group, hardware, variant)).length) return count ?? 1;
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
  needs: (ManifestNeeds & ManifestRequests) | undefined,
  planning: Planning,
): Sizing {
  if (planning.target === 'local') return { nodeCount: 1, efaDevices: 0, wantsEfaNodes: false };
  const { value: experiment, place } = variant;
  if (needs) checkNeeds(needs, nodes, variant, planning);
  const own: PodGroup[] = needs?.pods ?? job.roles;
  const compute = own.filter(
    (group) => job.roles.some(({ name }) => name === group.name) && isCompute(job, group.name),
  );
  const pods = podCount(compute) || 1;
  const containers = services.flatMap((service) => (service.type === 'container' ? [{ ...service, replicas: 1 }] : []));
  if (containers.length < services.length && !nodes.count && planning.target === 'eks') {
    planning.notes.add(
      `${experiment.name}: its node count leaves out what chart and manifest services request. Set nodes.count if they need more.`,
    );
  }

  const { efa } = experiment;
  const onNode = nodes.efa === false ? 0 : nodes.hardware?.efaInterfaces;
  const asked = typeof efa === 'number' ? efa : efa === false ? 0 : needs?.efaDevices || undefined;
  // In a job with devices, a role that has none gets no EFA.
  const equipped = compute.filter((group) => group.gpus || group.efa);
  const efaUsers = equipped.length > 0 ? equipped : compute;
  const withEfa = (group: PodGroup): PodGroup => ({
    ...group,
    efa: Math.min((efaUsers.includes(group) ? asked : asked && group.efa) ?? 0, onNode ?? 0),
  });
  const nodeCount = countNodes([...own.map(withEfa), ...containers], job.tasks ? 1 : pods, nodes, variant);

  const perNode = Math.ceil((podCount(efaUsers) || 1) / nodeCount);
  const share = onNode === undefined ? undefined : Math.floor(onNode / perNode);
  const spansNodes = planning.target === 'eks' && pods > 1 && nodeCount > 1 && !job.tasks && !needs;
  const efaDevices = asked ?? (efa || spansNodes ? (share ?? 0) : 0);
  if (onNode !== undefined && (asked ? asked > onNode : efa && !share)) {
    const has =
      nodes.efa === false
        ? '`nodes.efa` is false'
        : `a ${nodes.instanceType} has ${onNode}${asked ? '' : `, and this puts ${perNode} pod(s) on each`}`;
    (efa ? place.at('efa') : requestPlace(variant, 'efa')).report(
      `each pod asks for ${asked ?? 'its share of the'} EFA devices, but ${has}.`,
    );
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
