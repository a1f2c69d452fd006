import { attachFiles } from './attach.ts';
import type { JobContext } from './context.ts';
import { requestEfa, showNcclTransport } from './efa.ts';
import { containersBeside, noteExtras } from './extras.ts';
import type { JobObjects, PodGroup } from './kind.ts';
import { KINDS } from './kinds.ts';
import { adoptCompanions, claim } from './manifest/companions.ts';
import { renameObjects } from './manifest/rename.ts';
import { splitManifest } from './manifest/split.ts';
import { jobName, ROLE_LABEL, trialLabels } from './names.ts';
import { addLabels, type KubeObject } from './objects.ts';
import { waitForPeers } from './peers.ts';
import { equipPod, secretEnv } from './pod.ts';
import { isCompute } from './replicas.ts';
import { serviceEnv } from './services.ts';
import { spread } from './spread.ts';
import { defaultEnv, literalEnv, replaceEnv, setEnv } from './text.ts';

export { renderService } from './services.ts';

/** The objects of a trial's job in the order in which to apply them: the job itself comes last. */
export function renderJob(context: JobContext): KubeObject[] {
  const { job } = context.case;
  const kind = KINDS[job.kind];
  const objects = draft(context);
  kind.settle(objects);
  const labels = trialLabels(context.runId, context.trial);
  adoptCompanions(context, objects.companions, labels);
  claim(context, objects.main, labels);
  if (context.plan.target === 'eks') unsuspend(objects.main);
  const groups = kind.groups(objects);
  const compute = groups.filter(({ role, prelude }) => !prelude && isCompute(job, role));
  const containers = (context.case.efaDevices > 0 ? efaUsers(compute) : groups).map(({ container }) => container);
  requestEfa(context, containers);
  for (const group of groups) equipGroup(context, group);
  spread(
    context,
    groups.filter((group) => compute.includes(group) || group.role === 'ps'),
    objects.companions,
  );
  return [...objects.companions, objects.main];
}

function draft(context: JobContext): JobObjects {
  const { kind, manifest } = context.case.job;
  const name = jobName(context.runId, context.trial);
  if (manifest) return splitManifest(renameObjects(manifest.objects, name, context.namespace));
  const built = KINDS[kind].build?.(context, name);
  if (!built) throw new Error(`kind ${kind} runs only from a manifest`);
  return built;
}

/** A manifest written for a queue may wait to be resumed. Where Kueue is installed, it suspends its jobs by itself. */
function unsuspend({ spec }: KubeObject): void {
  const own = spec as { suspend?: boolean; runPolicy?: { suspend?: boolean } };
  delete own.suspend;
  delete own.runPolicy?.suspend;
}

/** In a job with accelerators, a role that has none must not take the devices from those that do. */
function efaUsers(compute: PodGroup[]): PodGroup[] {
  const accelerated = compute.filter(({ container }) =>
    Object.keys(container.resources?.limits ?? {}).some((resource) => resource.includes('/')),
  );
  return accelerated.length > 0 ? accelerated : compute;
}

function equipGroup(context: JobContext, group: PodGroup): void {
  const { template, container, role } = group;
  const env = literalEnv(context.case.job.manifest?.env ?? {});
  noteExtras(template, container);
  for (const extra of containersBeside(template, container)) replaceEnv(extra, [...secretEnv(context), ...env]);
  addLabels(template, { ...trialLabels(context.runId, context.trial), [ROLE_LABEL]: role });
  setEnv(container, env);
  defaultEnv(container, literalEnv(serviceEnv(context)));
  showNcclTransport(context, container);
  waitForPeers(context, group);
  equipPod(context, template, container);
  attachFiles(context, group);
}
