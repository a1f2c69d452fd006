import type { Leftover } from '../../results/record.ts';
import { RunState } from '../../results/run-state.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { World } from '../../runtime/world.ts';
import { clusterLeases, moveLease, type SeenLease } from './cluster/leases.ts';
import { teardown } from './teardown.ts';

/** A deletion takes a few sweeps. */
const OVERDUE_MS = 60 * 60_000;

async function sweepCluster(world: World, seen: SeenLease, all: boolean): Promise<Leftover[]> {
  const now = world.clock.now();
  const { state, expiresAt = 0 } = seen.value;
  const due = state === 'free' && (all || expiresAt <= now);
  // A claim is a write to the same version, so only one of the two can win.
  const lease = due
    ? await moveLease(world, seen, { ...seen.value, state: 'expired', expiresAt: Math.min(expiresAt, now) })
    : seen.value;
  if (lease?.state !== 'expired') return all && due && lease ? [{ type: 'cluster', id: lease.cluster }] : [];
  const run = { id: lease.runId, world, state: new RunState(world.results.blobs, lease.runId) };
  const pass = await teardown(run, { succeeded: false });
  return pass.status === 'remaining' ? pass.leftovers : [];
}

/**
 * One pass at deleting the warm clusters that have expired, or with `all`, every one that no run holds.
 * Gives what should be gone by now: with `all` whatever remains, and otherwise only what is long overdue.
 */
export async function sweepWarmClusters(world: World, { all }: { all: boolean }): Promise<Leftover[]> {
  const passes = (await clusterLeases(world)).map(async (seen) => {
    const { cluster: id, expiresAt = 0 } = seen.value;
    const leftovers = await sweepCluster(world, seen, all).catch((error: unknown) => [
      { type: 'cluster', id, detail: messageOf(error) },
    ]);
    return all || world.clock.now() - expiresAt > OVERDUE_MS ? leftovers : [];
  });
  return (await Promise.all(passes)).flat();
}
