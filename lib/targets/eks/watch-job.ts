import { removeFromSite } from '../kubernetes/remove.ts';
import { watchOnSite } from '../kubernetes/watch.ts';
import type { JobEnd, Run, TrialPlan, Watch, Watched } from '../target.ts';
import { idOf } from './nodes/instances.ts';
import { describeLoss, endedInstances } from './nodes/losses.ts';
import { POOL_NOTES, type TrialNodes } from './nodes/pool-notes.ts';
import { meteringPulls, meterPulls } from './nodes/pulls.ts';
import { eksSite } from './site.ts';

/**
 * Kubernetes is slow to notice a lost node: its peers crash first, and tasks simply go elsewhere.
 * EC2 knows at once, and knows why.
 */
async function withLosses(run: Run, trial: TrialPlan, { instances }: TrialNodes, end: JobEnd): Promise<JobEnd> {
  const everyPodFinished = end.status === 'succeeded' && trial.case.job.tasks === undefined;
  if (everyPodFinished || end.status === 'cancelled') return end;
  const ended = await endedInstances(run, trial.pool.id);
  const lost = ended.filter((instance) => instances.includes(idOf(instance)));
  if (lost.length === 0) return end;
  await run.state.put(POOL_NOTES.lost(trial.pool.id), ended.map(idOf));
  const reason = [...lost.slice(0, 5).map(describeLoss), ...(end.reason ? [end.reason] : [])].join('; ');
  // With nodes to spare, the lost one may have had no part in a failure.
  const uncertain = instances.length > trial.case.nodeCount && end.status !== 'succeeded';
  return { ...end, status: uncertain ? end.status : 'interrupted', reason };
}

export async function watchJob(run: Run, trial: TrialPlan, watch: Watch): Promise<Watched> {
  const [site, nodes] = await Promise.all([
    eksSite(run),
    run.state.get<TrialNodes>(POOL_NOTES.trialNodes(trial.pool.id, trial.id)),
  ]);
  const watched = await meteringPulls(run, site.api, trial.pool.id, watchOnSite(run, site, trial, watch));
  if (watched.status === 'running' || !nodes || watch.stop.aborted) return watched;
  const end = await withLosses(run, trial, nodes, watched.end);
  if (nodes.replacements.length === 0) return { status: 'ended', end };
  const environment = { ...end.environment, replacementNodes: nodes.replacements.join(', ') };
  return { status: 'ended', end: { ...end, environment } };
}

export async function removeJob(run: Run, trial: TrialPlan): Promise<void> {
  const site = await eksSite(run);
  await Promise.all([removeFromSite(run, site, trial), meterPulls(run, site.api, trial.pool.id)]);
}
