import type { JobContext, Placement } from '../../jobs/context.ts';
import { placementOf } from '../../jobs/placement.ts';
import type { Run, TrialPlan } from '../target.ts';
import type { Site } from './site.ts';

export function contextOf(
  { plan, id: runId }: Run,
  { namespace }: Site,
  { case: trialCase, pool: _, ...trial }: Omit<TrialPlan, 'pool'> & Partial<Pick<TrialPlan, 'pool'>>,
  placement: Placement = placementOf(plan, trialCase),
): JobContext {
  return { plan, case: trialCase, trial: { ...trial, case: trialCase.id }, runId, namespace, placement };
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
