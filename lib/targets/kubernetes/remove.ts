import type { V1Pod } from '@kubernetes/client-node';
import { trialSelector } from '../../jobs/names.ts';
import { renderJob } from '../../jobs/render.ts';
import type { Run, TrialPlan } from '../target.ts';
import { type ObjectRef, refOf } from './api.ts';
import { awaitPods, isIdle, POD } from './pods.ts';
import type { Site } from './site.ts';
import { SERVICE_NOTES } from './site-note.ts';
import { contextOf } from './trial-context.ts';

/** How long a deleted pod may take to stop, before its node is taken to be gone. */
export const POD_EXIT_MS = 30_000;

/** Returns once no workload of the trial is running. */
export async function removeFromSite(run: Run, site: Site, trial: TrialPlan): Promise<void> {
  const { api, namespace } = site;
  const services = trial.case.services.length > 0 && (await run.state.get<ObjectRef[]>(`${SERVICE_NOTES}/${trial.id}`));
  const refs = [...renderJob(contextOf(run, site, trial)).map(refOf), ...(services || [])];
  const selection = { namespace, labelSelector: trialSelector(run.id, trial) };
  const [pods] = await Promise.all([
    api.list<V1Pod>({ ...POD, ...selection }),
    ...refs.filter(({ kind }) => kind !== POD.kind).map((ref) => api.delete(ref)),
  ]);
  if (!pods.every(isIdle)) {
    // A forced deletion would let the next trial start while these still hold their GPUs.
    await api.deleteAll({ ...POD, ...selection }, { graceSeconds: 1 });
    const limits = { api, clock: run.world.clock, ms: POD_EXIT_MS };
    await awaitPods(limits, selection, (left) => left.every(isIdle) || undefined);
  }
  await api.deleteAll({ ...POD, ...selection }, { graceSeconds: 0 });
}
