import { parseQuantity } from '../jobs/quantity.ts';
import type { InstanceType, Workload } from './plan.ts';

/** Cores, MiB, accelerators, pods and EFA devices. */
export type Room = [cpu: number, memoryMiB: number, gpus: number, pods: number, efa: number];

export interface PodGroup extends Pick<Workload, 'gpus' | 'resources'> {
  name: string;
  replicas: number;
  efa?: number;
}

/** The CNI, kube-proxy, device plugins, CSI drivers and the image puller. */
const DAEMONS = { cpu: 0.25, memoryMiB: 384, pods: 8 };
/** What the kernel and hypervisor keep of the nominal memory, at most. Karpenter allows the same. */
const MACHINE_OVERHEAD = 0.075;
const EVICTION_MIB = 100;

/** What jobs can request on one node, by the formulas with which the EKS AMIs set kubelet's reservations. */
export function roomOn(type: InstanceType): Room {
  const maxPods = type.maxPods ?? (type.vcpus <= 4 ? 29 : type.vcpus <= 8 ? 58 : 110);
  const cores = (from: number, to: number): number => Math.max(Math.min(type.vcpus, to) - from, 0);
  const reservedCpu = 0.06 * cores(0, 1) + 0.01 * cores(1, 2) + 0.005 * cores(2, 4) + 0.0025 * cores(4, Infinity);
  const reservedMiB = 255 + 11 * maxPods + EVICTION_MIB;
  return [
    Math.round((type.vcpus - reservedCpu - DAEMONS.cpu) * 1000) / 1000,
    Math.floor(type.memoryMiB * (1 - MACHINE_OVERHEAD) - reservedMiB - DAEMONS.memoryMiB),
    type.accelerator?.count ?? 0,
    maxPods - DAEMONS.pods,
    type.efaInterfaces,
  ];
}

export function requestOf({ gpus, resources: { cpu = '0', memory = '0' }, efa = 0 }: PodGroup): Room {
  return [parseQuantity(cpu) ?? 0, (parseQuantity(memory) ?? 0) / 2 ** 20, gpus, 1, efa];
}

/** How many such pods fit. The margin absorbs rounding, as in 0.3 / 0.1. */
export function howManyFit(request: Room, room: Room): number {
  return Math.min(
    ...request.map((amount, index) => (amount ? Math.floor((room[index] ?? 0) / amount + 1e-9) : Infinity)),
  );
}

/** The nodes that the pods need, placing the largest first. Each pod must fit on an empty node. */
export function nodesNeeded(groups: PodGroup[], room: Room): number {
  // Nodes with the same free room are kept as one entry, so the work does not grow with the number of pods.
  const used: { free: Room; nodes: number }[] = [];
  const requests = groups.map((group) => ({ request: requestOf(group), left: group.replicas }));
  requests.sort((a, b) => howManyFit(a.request, room) - howManyFit(b.request, room));
  for (let { request, left } of requests) {
    for (const entry of [...used, { free: room, nodes: Infinity }]) {
      while (left > 0 && entry.nodes > 0) {
        const each = Math.min(howManyFit(request, entry.free), left);
        if (each < 1) break;
        const nodes = Math.min(entry.nodes, Math.floor(left / each));
        used.push({ free: entry.free.map((amount, index) => amount - each * (request[index] ?? 0)) as Room, nodes });
        entry.nodes -= nodes;
        left -= nodes * each;
      }
    }
  }
  return used.reduce((sum, { nodes }) => sum + nodes, 0);
}
