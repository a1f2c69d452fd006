import type { Pool } from '../../../plan/plan.ts';
import type { Run } from '../../target.ts';
import { poolsUsing, volumesOf } from '../storage/volumes.ts';
import { subnetsOf } from '../subnets.ts';
import { describeReservation } from './named-resources.ts';
import { nodesOf } from './pool-notes.ts';

/** The zones in which to try a pool, in order. The preflight has chosen them, unless AWS did not answer it. */
export async function zonesToTry({ world, plan }: Run, pool: Pool): Promise<string[]> {
  const { zones, capacity } = nodesOf(pool);
  if (zones.length > 0) return zones;
  const usesLustre = volumesOf(plan).some((each) => each.type === 'fsx' && poolsUsing(plan, each).includes(pool));
  if ('id' in capacity && !usesLustre) return [(await describeReservation(world, capacity.id)).AvailabilityZone ?? ''];
  const ours = (await subnetsOf(world)).map(({ zone }) => zone);
  // A file system whose pools have no zone is made in the first.
  return usesLustre ? ours.slice(0, 1) : ours;
}
