import type { Meter } from '../../../results/record.ts';
import { timestamp } from '../../../runtime/clock.ts';
import type { RunRef } from '../../target.ts';
import { moveLease } from '../cluster/leases.ts';
import { eachOpenMeter, METERS } from '../meters.ts';
import { hasClaimedVolumes } from './attachments.ts';
import { findLoadBalancers } from './load-balancers.ts';
import type { Standing } from './scope.ts';

/** The run that keeps a cluster pays for all of the wait, since it cannot know when the next will come. */
async function meterWarmTime(run: RunRef, until: number): Promise<void> {
  const startedAt = timestamp(run.world.clock);
  const split = async (meter: Meter, name: string): Promise<void> => {
    const endedAt = new Date(until).toISOString();
    await run.state.create<Meter>(`${name}-warm`, { ...meter, what: `${meter.what}, kept warm`, startedAt, endedAt });
    await run.state.put(name, { ...meter, endedAt: startedAt });
  };
  await Promise.all([eachOpenMeter(run, METERS.controlPlane, split), eachOpenMeter(run, METERS.systemNode, split)]);
}

/**
 * Offers the cluster to later runs, once all else of the run is gone. A cluster that has made load balancers or
 * volumes is condemned instead, because those would go on billing outside any run's cap.
 */
export async function offerCluster(run: RunRef, { name, lease, until }: Standing & { fate: 'keep' }): Promise<boolean> {
  const { world } = run;
  const [volumes, ...balancers] = await Promise.all([
    hasClaimedVolumes(world, name),
    ...findLoadBalancers(world, [name]),
  ]);
  if (volumes || balancers.flat().length > 0) {
    await moveLease(world, lease, { ...lease.value, state: 'deleting' });
    return false;
  }
  await meterWarmTime(run, until);
  const current = await moveLease(world, lease, { ...lease.value, state: 'free', expiresAt: until });
  return current !== undefined && (current.state === 'free' || current.runId !== run.id);
}
