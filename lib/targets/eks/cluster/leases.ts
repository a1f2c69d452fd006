import { deleteLease, type Lease, listLeases, readLease, swapLease } from '../../../results/lease.ts';
import type { World } from '../../../runtime/world.ts';

const GROUP = 'clusters';

/**
 * Who may use or delete a cluster that can be kept warm. It exists from before the cluster until after it.
 * held → free → held …, and then held → deleting or free → expired, from which there is no way back.
 */
export interface ClusterLease {
  cluster: string;
  /** A hash of what two runs must agree on to share a cluster. */
  settings: string;
  state: 'held' | 'free' | 'deleting' | 'expired';
  /** The run that holds it, or held it last. */
  runId: string;
  /** When a free cluster stops being offered, in epoch milliseconds. */
  expiresAt?: number;
}

export type SeenLease = Lease<ClusterLease>;

const nameOf = (cluster: string): string => `${GROUP}/${cluster}`;

export async function clusterLeases(world: World): Promise<SeenLease[]> {
  const names = await listLeases(world, GROUP);
  const leases = await Promise.all(names.map((name) => readLease<ClusterLease>(world, name)));
  return leases.filter((lease) => lease !== undefined);
}

/** Writes the lease if it is still as `seen`. Gives the one that stands, which a lost reply makes the only safe answer. */
export async function moveLease(
  world: World,
  seen: SeenLease | undefined,
  wanted: ClusterLease,
): Promise<ClusterLease | undefined> {
  const name = nameOf(wanted.cluster);
  if (await swapLease(world, name, seen, wanted)) return wanted;
  return (await readLease<ClusterLease>(world, name))?.value;
}

export const dropLease = (world: World, cluster: string): Promise<void> => deleteLease(world, nameOf(cluster));

export const isIn = (lease: ClusterLease | undefined, runId: string, ...states: ClusterLease['state'][]): boolean =>
  lease?.runId === runId && states.includes(lease.state);
