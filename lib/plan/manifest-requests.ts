import { manifestPods } from '../jobs/manifest/pods.ts';
import type { KubeObject } from '../jobs/objects.ts';
import { EFA_RESOURCE } from '../jobs/placement.ts';
import { type Amounts, acceleratorsIn, podRequests } from '../jobs/requests.ts';
import type { PodGroup } from './packing.ts';
import type { Job } from './plan.ts';

/** The room that a user's manifest takes. */
export interface ManifestRequests {
  /** Its roles, and the pods beside them. */
  pods: PodGroup[];
  /** The extended resources that they request. */
  devices: string[];
  efaDevices: number;
}

function sized(requests: Amounts): Pick<PodGroup, 'gpus' | 'resources' | 'efa'> {
  const { cpu = 0, memory = 0, [EFA_RESOURCE]: efa = 0 } = requests;
  const resources = { cpu: String(Math.round(cpu * 1000) / 1000), memory: `${Math.ceil(memory / 2 ** 20)}Mi` };
  return { gpus: acceleratorsIn(requests), resources, efa };
}

export function manifestRequests(job: Job, objects: KubeObject[]): ManifestRequests {
  const devices = new Set<string>();
  const pods = manifestPods(job, objects).map(({ name, replicas, spec }) => {
    const requests = podRequests(spec);
    for (const resource of Object.keys(requests))
      if (resource.includes('/') && requests[resource]) devices.add(resource);
    return { name, replicas, ...sized(requests) };
  });
  return { pods, devices: [...devices], efaDevices: Math.max(...pods.map(({ efa = 0 }) => efa)) };
}
