import pMap from 'p-map';
import type { TargetName } from '../plan/plan.ts';
import type { Blobs } from './blobs.ts';
import { ACTIVE, activeKey } from './layout.ts';

/** The runs that a sweep must look at. A marker holds its run's target. */
export async function activeRuns(blobs: Blobs): Promise<{ runId: string; target: TargetName }[]> {
  const read = async (runId: string): Promise<{ runId: string; target: TargetName }[]> => {
    const target = (await blobs.get(activeKey(runId)))?.toString();
    return target === 'eks' || target === 'kubernetes' || target === 'local' ? [{ runId, target }] : [];
  };
  return (await pMap(await blobs.children(ACTIVE), read, { concurrency: 32 })).flat();
}
