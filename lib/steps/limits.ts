import type { Pool } from '../plan/plan.ts';
import { costOf, hourlyRate, usdFor } from '../results/cost.ts';
import type { Meter } from '../results/record.ts';
import type { LoadedRun } from './run.ts';
import { type Stop, stopRun } from './stop.ts';

const MINUTE_MS = 60_000;
/** From one check of the limits until a pool has surely stopped billing, and until all the rest has. */
const POOL_RESERVE_MS = 4 * MINUTE_MS;
const TEARDOWN_RESERVE_MS = 20 * MINUTE_MS;

/** When the run must stop, for its teardown to end within `maxDuration`. */
export function stopTime({ plan, startedAt }: LoadedRun): number {
  const allowed = plan.limits.maxSeconds * 1000;
  return startedAt + allowed - (plan.target === 'eks' ? Math.min(TEARDOWN_RESERVE_MS, allowed / 2) : 0);
}

/** What the run will have cost if it stops now, after launching `starting` and whatever may launch beside it. */
async function committedUsd(run: LoadedRun, starting?: Pool): Promise<number> {
  const meters = await run.state.all<Meter>('meters');
  const open = meters.filter(({ endedAt }) => endedAt === null);
  const launching = run.plan.pools.filter((pool) =>
    pool === starting
      ? !open.some((meter) => meter.pool === pool.id)
      : starting && pool.after.length === 0 && !meters.some((meter) => meter.pool === pool.id),
  );
  return [
    costOf(meters, run.world.clock.now()).usd,
    ...open.map((meter) => usdFor(hourlyRate(meter), meter.pool ? POOL_RESERVE_MS : TEARDOWN_RESERVE_MS)),
    ...launching.map(({ count, nodes }) => usdFor(count * (nodes?.hardware?.price?.usdPerHour ?? 0), POOL_RESERVE_MS)),
  ].reduce((sum, usd) => sum + usd);
}

/** Stops the run if going on could break `maxDuration` or `maxCost`. */
export async function enforceLimits(run: LoadedRun, starting?: Pool): Promise<Stop | undefined> {
  const { maxSeconds, maxCost } = run.plan.limits;
  if (run.world.clock.now() >= stopTime(run)) {
    return stopRun(run, 'failed', `stopped to stay within limits.maxDuration (${maxSeconds} s)`);
  }
  if (run.plan.target === 'eks' && (await committedUsd(run, starting)) >= maxCost) {
    return stopRun(run, 'failed', `stopped to stay within limits.maxCost ($${maxCost})`);
  }
  return undefined;
}
