import type { V1Deployment, V1Pod } from '@kubernetes/client-node';
import { KINDS } from '../../jobs/kinds.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import { placementOf } from '../../jobs/placement.ts';
import { renderJob } from '../../jobs/render.ts';
import type { Case, KindName } from '../../plan/plan.ts';
import type { Run } from '../target.ts';
import { type KubeApi, KubeError, type ObjectRef, refOf } from './api.ts';
import type { Site } from './site.ts';
import { rejectionOf } from './submit.ts';

/** Why an add-on cannot be used yet. */
export interface Obstacle {
  reason: string;
  /** Its pod has failed, and is not merely starting. */
  failing?: boolean;
}

/** A definition that is not served yet, a webhook without its pod or certificate, or Volcano without its first queue. */
export function isStarting(error: unknown): error is KubeError {
  if (!(error instanceof KubeError)) return false;
  return (
    error.status === 404 || /failed calling webhook|conversion webhook|queue.*["`]default["`]/i.test(error.message)
  );
}

export async function unavailable(api: KubeApi, ref: ObjectRef): Promise<Obstacle | undefined> {
  const deployment = await api.get<V1Deployment>(ref);
  if (deployment?.status?.availableReplicas || deployment?.spec?.replicas === 0) return undefined;
  const labels = Object.entries(deployment?.spec?.selector?.matchLabels ?? {});
  const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join(',');
  const [pod] = await api.list<V1Pod>({ apiVersion: 'v1', kind: 'Pod', namespace: ref.namespace, labelSelector });
  const { initContainerStatuses = [], containerStatuses = [], conditions = [] } = pod?.status ?? {};
  const waiting = [...initContainerStatuses, ...containerStatuses].find(({ state }) => state?.waiting)?.state?.waiting;
  const cause =
    waiting ?? [...conditions, ...(deployment?.status?.conditions ?? [])].find(({ status }) => status === 'False');
  return {
    reason: [`${ref.namespace}/${ref.name} is not available`, cause?.reason, cause?.message].filter(Boolean).join(': '),
    failing: /BackOff|Err|Invalid/.test(waiting?.reason ?? ''),
  };
}

/**
 * An available Deployment proves little: Volcano has no readiness probes, and webhooks are registered before their
 * certificates exist. So each kind's real job is tried as a dry run.
 */
export function rehearseJobs(run: Run, site: Site): Promise<(Obstacle | undefined)[]> {
  const byKind = new Map<KindName, Map<string, Case>>();
  for (const trialCase of run.plan.cases.filter(({ job }) => KINDS[job.kind].addons.length > 0)) {
    const { kind } = trialCase.job;
    byKind.set(kind, (byKind.get(kind) ?? new Map()).set(trialCase.experiment, trialCase));
  }
  return Promise.all([...byKind.values()].map((cases) => rehearseKind(run, site, [...cases.values()])));
}

/** A job that is refused for its own faults fails at its launch. It may never have reached a webhook, so the next is tried. */
async function rehearseKind(run: Run, site: Site, cases: Case[]): Promise<Obstacle | undefined> {
  for (const trialCase of cases) {
    try {
      await rehearse(run, site, trialCase);
      return undefined;
    } catch (error) {
      if (isStarting(error)) return { reason: `a dry run of the ${trialCase.job.kind} fails: ${error.message}` };
      if (rejectionOf(error) === undefined) throw error;
    }
  }
  return undefined;
}

async function rehearse({ id, plan }: Run, { api, namespace }: Site, trialCase: Case): Promise<void> {
  // An index past the plan's gives names that no trial has.
  const trial = { id: 'dry-run', index: plan.trials.length, case: trialCase.id, repeat: 0, warmup: false };
  const objects = renderJob({
    plan,
    case: trialCase,
    trial,
    runId: id,
    namespace,
    placement: placementOf(plan, trialCase),
  });
  const dryRun = (object: KubeObject): Promise<KubeObject> => api.apply(object, { dryRun: true });
  const runtime = objects.find(({ kind }) => kind === 'TrainingRuntime');
  if (!runtime) {
    await Promise.all(objects.slice(-1).map(dryRun));
    return;
  }
  // Trainer's webhook reads the runtime, and never calls on JobSet's.
  const { apiVersion, kind } = KINDS.jobset;
  const jobSet = {
    apiVersion,
    kind,
    metadata: runtime.metadata,
    spec: (runtime.spec as { template: KubeObject }).template.spec,
  };
  await api.apply(runtime);
  try {
    // JobSet's answer counts first: Trainer may refuse merely because it has yet to see the runtime.
    await dryRun(jobSet);
    await Promise.all(objects.slice(-1).map(dryRun));
  } finally {
    await api.delete(refOf(runtime));
  }
}
