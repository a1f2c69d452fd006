import type { JobContext, Placement } from '../../jobs/context.ts';
import { placementOf } from '../../jobs/placement.ts';
import { trialKey } from '../../results/layout.ts';
import type { Run, TrialPlan } from '../target.ts';
import type { Site } from './site.ts';

export function contextOf(
  { plan, world, id: runId }: Run,
  { namespace }: Site,
  { case: trialCase, pool: _, ...trial }: Omit<TrialPlan, 'pool'> & Partial<Pick<TrialPlan, 'pool'>>,
  placement: Placement = placementOf(plan, trialCase),
): JobContext {
  const outputUrl =
    plan.target === 'eks' ? world.results.blobs.locate(trialKey(runId, trial.id, 'output/')) : undefined;
  return { plan, case: trialCase, trial: { ...trial, case: trialCase.id }, runId, namespace, placement, outputUrl };
}

/** The context of each case's first trial, in running order. */
export function firstContexts(run: Run, site: Site): JobContext[] {
  const unseen = new Map(run.plan.cases.map((entry) => [entry.id, entry]));
  return run.plan.trials.flatMap((trial) => {
    const trialCase = unseen.get(trial.case);
    unseen.delete(trial.case);
    return trialCase ? [contextOf(run, site, { ...trial, case: trialCase })] : [];
  });
}
