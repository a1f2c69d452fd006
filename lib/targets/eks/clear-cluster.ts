import { costOf, hourlyRate, usdFor } from '../../results/cost.ts';
import type { Meter } from '../../results/record.ts';
import { clearSite } from '../kubernetes/teardown.ts';
import { DONE, type Progress, type Run, wait } from '../target.ts';
import { CLEARED_NOTE, type Cleared, clusterOf } from './cluster-note.ts';
import { METERS } from './meters.ts';
import { eksSite } from './site.ts';

const LIMIT_MS = 300_000;
/** Anything that still bills takes up to this long to be noticed and deleted. */
const DELETION_MS = 30 * 60_000;

/** For how long the run can pay for its cluster and stay under `maxCost`. */
async function affordableMs({ state, world, plan }: Run): Promise<number> {
  const [all = [], ...kept] = await Promise.all(
    ['meters', METERS.controlPlane, METERS.systemNode].map((group) => state.all<Meter>(group)),
  );
  const left = plan.limits.maxCost - costOf(all, world.clock.now() + DELETION_MS).usd;
  return left / kept.flat().reduce((usdPerMs, meter) => usdPerMs + usdFor(hourlyRate(meter), 1), 0);
}

/**
 * Removes the run's objects and secrets from a cluster that is to be kept warm, which teardown cannot do because
 * it uses no Kubernetes. If they do not all go, it leaves no proof, and teardown deletes the cluster.
 */
export async function clearCluster(run: Run): Promise<Progress> {
  const { state, world } = run;
  const seconds = run.plan.cluster.keepWarmSeconds;
  if (!seconds) return DONE;
  const since = await state.create('clearing-since', world.clock.now());
  const remaining = await clearSite(run, await eksSite(run));
  if (remaining.length === 0) {
    const cluster = (await clusterOf(run)).name;
    const keepUntil = world.clock.now() + Math.floor(Math.min(seconds * 1000, await affordableMs(run)));
    await state.create<Cleared>(CLEARED_NOTE, { cluster, keepUntil });
    return DONE;
  }
  if (world.clock.now() - since < LIMIT_MS) return wait(10, "the run's objects to leave the cluster");
  world.log.warn('The cluster will not be kept warm, because objects of the run remain', { remaining });
  return DONE;
}
