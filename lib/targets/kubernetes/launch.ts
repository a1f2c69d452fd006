import { stringify } from 'yaml';
import type { JobContext, Placement } from '../../jobs/context.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import { renderJob, renderService } from '../../jobs/render.ts';
import { PermanentError } from '../../runtime/errors.ts';
import { type Capture, DONE, type JobEnd, type Progress, type Run, type TrialPlan, wait } from '../target.ts';
import { refOf, unlessRefused } from './api.ts';
import { renderHelmService } from './helm.ts';
import { dropPageCache } from './pool-agent.ts';
import { missingSecret } from './secrets.ts';
import { chooseImages } from './shell-probe.ts';
import type { Site } from './site.ts';
import { SERVICE_NOTES } from './site-note.ts';
import { allSettled, type HeldJob, heldJobNote, rejectionOf, submit } from './submit.ts';
import { contextOf } from './trial-context.ts';

export async function launchOnSite(
  run: Run,
  site: Site,
  trial: TrialPlan,
  placement: Placement,
  capture: Capture,
): Promise<Progress | { status: 'ended'; end: JobEnd }> {
  try {
    return await launch(run, site, trial, contextOf(run, site, trial, placement), capture);
  } catch (error) {
    const reason = error instanceof PermanentError ? error.message : rejectionOf(error);
    if (reason === undefined) throw error;
    return { status: 'ended', end: { status: 'failed', reason } };
  }
}

async function launch(
  run: Run,
  site: Site,
  trial: TrialPlan,
  context: JobContext,
  capture: Capture,
): Promise<Progress> {
  const [missing, services] = await Promise.all([missingSecret(run, trial.case), serviceObjects(run, site, context)]);
  if (missing) throw new PermanentError(missing);
  const job = renderJob(context);
  const probing = await chooseImages(run, site, trial, [...services, ...job]);
  if (probing) return wait(0, `image ${probing}`);
  if (!(await makeCold(run, site, trial, context))) return wait(2, 'the nodes to drop their page cache');
  await allSettled([
    capture.file('manifest.yaml', describe([...services, ...job])),
    services.length > 0 ? startServices(run, site, trial, services, job) : submit(site.api, run.world.clock, job),
  ]);
  return DONE;
}

async function serviceObjects(run: Run, site: Site, context: JobContext): Promise<KubeObject[]> {
  const each = context.case.services.map(async (service) =>
    service.type === 'helm' ? renderHelmService(run, site, context, service) : renderService(context, service),
  );
  return (await Promise.all(each)).flat();
}

async function startServices(
  { state }: Run,
  { api }: Site,
  trial: TrialPlan,
  services: KubeObject[],
  job: KubeObject[],
): Promise<void> {
  const podsOf = ({ kind, spec }: KubeObject): number =>
    ['Pod', 'Deployment', 'StatefulSet'].includes(kind) ? ((spec as { replicas?: number }).replicas ?? 1) : 0;
  const held: HeldJob = { objects: job, servicePods: services.reduce((sum, object) => sum + podsOf(object), 0) };
  await Promise.all([
    state.put(`${SERVICE_NOTES}/${trial.id}`, services.map(refOf)),
    state.put(heldJobNote(trial.id), held),
  ]);
  // Never replaced, since a chart may render a new random password each time. Pods need their accounts to exist.
  for (const wave of [services.filter((object) => !podsOf(object)), services.filter(podsOf)]) {
    await allSettled(wave.map((object) => unlessRefused(api.create(object), 409)));
  }
}

async function makeCold(run: Run, site: Site, trial: TrialPlan, context: JobContext): Promise<boolean> {
  const { plan, state, world } = run;
  if (plan.target !== 'eks' || trial.case.cache !== 'cold') return true;
  const ofPool = new Set(plan.cases.filter(({ pool }) => pool === trial.pool.id).map(({ id }) => id));
  // The nodes of a pool's first trial have only just booted.
  if (plan.trials.find((entry) => ofPool.has(entry.case))?.id === trial.id) return true;
  if (await dropPageCache(site, context)) return true;
  const since = await state.create(`cooling/${trial.id}`, world.clock.now());
  if (world.clock.now() - since < trial.case.timeouts.startSeconds * 1000) return false;
  throw new PermanentError(
    `never started: the page cache cannot be dropped, as a pod of pull-${trial.pool.id} is down`,
  );
}

/** A manifest's or a chart's own Secrets hold values that nothing else would mask. */
function describe(objects: KubeObject[]): string {
  const hide = (data: unknown): unknown =>
    data && Object.fromEntries(Object.keys(data).map((key) => [key, '(not saved)']));
  const shown = objects.map((object) =>
    object.kind === 'Secret' ? { ...object, data: hide(object.data), stringData: hide(object.stringData) } : object,
  );
  return shown
    .map((object) => stringify(object, { aliasDuplicateObjects: false, version: '1.1', lineWidth: 0 }))
    .join('---\n');
}
