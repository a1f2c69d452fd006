import type { Plan, Pool } from './plan.ts';

/** How many of a pool's trials run at once: `parallel`, or all of them if it has fewer. */
export function laneCount(plan: Plan, pool: Pool): number {
  const cases = new Set(plan.cases.filter((each) => each.pool === pool.id).map(({ id }) => id));
  return Math.min(plan.parallel, plan.trials.filter((trial) => cases.has(trial.case)).length);
}
