import type { InstanceType } from '../../plan/plan.ts';
import { type Disk, diskPrice, inRegion } from '../../plan/prices.ts';
import { getJson } from '../../results/blobs.ts';
import { stateKey } from '../../results/layout.ts';
import type { Meter } from '../../results/record.ts';
import { timestamp } from '../../runtime/clock.ts';
import { PermanentError } from '../../runtime/errors.ts';
import type { Run, RunRef } from '../target.ts';

/** Meters, and groups of them. A group holds the meters of things that stop billing together. */
export const METERS = {
  controlPlane: 'meters/eks/control-plane',
  systemNode: 'meters/eks/system-node',
  pools: 'meters/eks/pools',
  attempt: (pool: string, attempt: number): string => `${METERS.pools}/${pool}/${attempt}`,
  pool: (pool: string): string => `${METERS.pools}/${pool}`,
  pollers: (pool: string): string => `${METERS.pool(pool)}/pollers`,
  pulls: (pool: string): string => `${METERS.pool(pool)}/pulls`,
  storage: (type: 'fsx' | 'efs'): string => `meters/eks/${type}`,
};

type NewMeter = Omit<Meter, 'startedAt' | 'endedAt'>;

/** Call it before the thing is asked for, so that nothing bills unseen. A repeat changes nothing. */
export async function openMeter(run: RunRef, name: string, meter: NewMeter): Promise<void> {
  await run.state.create<Meter>(name, { ...meter, startedAt: timestamp(run.world.clock), endedAt: null });
}

export async function openNodeMeters(
  run: Run,
  group: string,
  { hardware, disk, count, pool }: { hardware: InstanceType; disk: Disk; count: number; pool?: string },
): Promise<void> {
  if (!hardware.price) throw new PermanentError(`${hardware.name} has no price, so the spending cap cannot hold`);
  const what = pool ? hardware.name : `system node (${hardware.name})`;
  await Promise.all([
    openMeter(run, `${group}/nodes`, { what, pool, count, price: hardware.price }),
    openMeter(run, `${group}/disks`, {
      what: `disk of ${what}`,
      pool,
      count,
      price: inRegion(run.plan, diskPrice(disk)),
    }),
  ]);
}

/** Calls `change` with each meter of a group that still runs. */
export async function eachOpenMeter(
  run: RunRef,
  group: string,
  change: (meter: Meter, name: string) => Promise<unknown>,
): Promise<void> {
  const { blobs } = run.world.results;
  const root = stateKey(run.id, '');
  const entries = await blobs.list(`${root}${group}/`);
  await Promise.all(
    entries.map(async ({ key }) => {
      const meter = await getJson<Meter>(blobs, key);
      if (meter?.endedAt === null) await change(meter, key.slice(root.length, -'.json'.length));
    }),
  );
}

export function amendMeters(run: RunRef, group: string, changes: Partial<Meter>): Promise<void> {
  return eachOpenMeter(run, group, (meter, name) => run.state.put(name, { ...meter, ...changes }));
}

export const closeMeters = (run: RunRef, group: string): Promise<void> =>
  amendMeters(run, group, { endedAt: timestamp(run.world.clock) });

/** Splits the shed nodes off into closed meters of their own, and leaves `keep` running. */
export async function shedMeters(run: RunRef, group: string, keep: number): Promise<void> {
  const endedAt = timestamp(run.world.clock);
  await Promise.all(
    [`${group}/nodes`, `${group}/disks`].map(async (name) => {
      const meter = await run.state.get<Meter>(name);
      if (meter?.endedAt !== null || meter.count <= keep) return;
      await run.state.create<Meter>(`${name}-shed-to-${keep}`, { ...meter, count: meter.count - keep, endedAt });
      await run.state.put(name, { ...meter, count: keep });
    }),
  );
}
