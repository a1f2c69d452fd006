import type { Api } from '../../addons/addon.ts';
import { builtinAddon } from '../../addons/addons.ts';
import type { Addon, Plan } from '../../plan/plan.ts';
import { PermanentError } from '../../runtime/errors.ts';
import { DONE, type Progress, type Run, wait } from '../target.ts';
import { type Installed, installAddon } from './addons-install.ts';
import { isStarting, type Obstacle, rehearseJobs, unavailable } from './addons-ready.ts';
import { type KubeApi, refused } from './api.ts';
import type { Site } from './site.ts';

/** On eks this includes the system node's start. GPUs are up meanwhile, so a pod that keeps failing gets less. */
const PATIENCE_MINUTES = { starting: 15, failing: 5 };
const POLL_SECONDS = 3;

const PREINSTALLED: Installed = { version: 'preinstalled', deployments: [] };

/** A user who may not list a kind has been told, by the refusal, that it exists. */
async function serves(api: KubeApi, plan: Plan, kind: Api | undefined): Promise<boolean> {
  if (!kind) return false;
  try {
    await api.list({ ...kind, namespace: plan.namespace ?? 'default', fieldSelector: 'metadata.name=eksbench' });
    return true;
  } catch (error) {
    if (refused(error, 403, 404)) return error.status === 403;
    throw error;
  }
}

const isPresent = async (api: KubeApi, plan: Plan, { type, name }: Addon): Promise<boolean> =>
  type === 'builtin' && (await serves(api, plan, builtinAddon(name).provides));

async function whyMissing(api: KubeApi, plan: Plan, addon: Addon): Promise<string | undefined> {
  if (await isPresent(api, plan, addon)) return undefined;
  const { name } = addon;
  const allow = 'set `installAddons: true` to have it installed cluster-wide';
  if (addon.type !== 'builtin') {
    return plan.cluster.installAddons
      ? undefined
      : `add-on ${name}: ${allow}, or install it yourself and remove it from addons`;
  }
  const { version, provides, clashesWith } = builtinAddon(name);
  if (await serves(api, plan, clashesWith)) {
    return `${name} is missing, and would replace the cluster's ${clashesWith?.kind} (${clashesWith?.apiVersion}): remove that definition first`;
  }
  if (plan.cluster.installAddons) return undefined;
  return `the cluster has no ${provides?.kind} (${provides?.apiVersion}): install ${name} ${version}, or ${allow}`;
}

/** For each add-on that an existing cluster lacks and that may not be installed, what to do about it. */
export async function missingAddons(api: KubeApi, plan: Plan): Promise<string[]> {
  const advice = await Promise.all(plan.addons.map((addon) => whyMissing(api, plan, addon)));
  return advice.filter((line) => line !== undefined);
}

/** Decided once: later on, what this run has half installed would look like the cluster's own. */
async function begin({ plan, state, world }: Run, { api }: Site): Promise<{ at: number; present: string[] }> {
  const note = { at: world.clock.now(), present: [] as string[] };
  if (plan.target === 'eks') return state.create('addons/begun', note);
  const earlier = await state.get<typeof note>('addons/begun');
  if (earlier) return earlier;
  const missing = await missingAddons(api, plan);
  if (missing.length > 0) throw new PermanentError(missing.join('\n'));
  for (const addon of plan.addons) if (await isPresent(api, plan, addon)) note.present.push(addon.name);
  return state.create('addons/begun', note);
}

async function installOnce(run: Run, site: Site, addon: Addon): Promise<Installed | Obstacle> {
  const note = `addons/installed/${addon.name}`;
  try {
    return (
      (await run.state.get<Installed>(note)) ?? (await run.state.create(note, await installAddon(run, site, addon)))
    );
  } catch (error) {
    if (isStarting(error)) return { reason: `${addon.name}: ${error.message}` };
    throw refused(error, 400, 422)
      ? new PermanentError(`the cluster refuses add-on ${addon.name}: ${error.message}`)
      : error;
  }
}

/** Installs the plan's add-ons side by side, and is done when its jobs would be accepted. The namespace must exist. */
export async function ensureAddons(run: Run, site: Site): Promise<Progress> {
  const { plan, state, world } = run;
  if (plan.addons.length === 0) return DONE;
  const { at, present } = await begin(run, site);
  const installs = plan.addons.map(async (addon) =>
    present.includes(addon.name) ? PREINSTALLED : installOnce(run, site, addon),
  );
  // No install may still be writing when a failure leads on to teardown.
  await Promise.allSettled(installs);
  const outcomes = await Promise.all(installs);
  const installed = outcomes.filter((outcome) => 'version' in outcome);
  const pending = await Promise.all(
    installed.flatMap(({ deployments }) => deployments).map((ref) => unavailable(site.api, ref)),
  );
  const obstacles = [...outcomes.filter((outcome) => 'reason' in outcome), ...pending].filter(
    (found) => found !== undefined,
  );
  if (obstacles.length === 0) obstacles.push(...(await rehearseJobs(run, site)).filter((found) => found !== undefined));

  const obstacle = obstacles.find(({ failing }) => failing) ?? obstacles[0];
  if (!obstacle) {
    const versions = plan.addons.map(({ name }, index) => [`addon:${name}`, installed[index]?.version]);
    await state.put('environment/addons', Object.fromEntries(versions));
    return DONE;
  }
  const minutes = obstacle.failing ? PATIENCE_MINUTES.failing : PATIENCE_MINUTES.starting;
  if (world.clock.now() - at < minutes * 60_000) return wait(POLL_SECONDS, `add-ons: ${obstacle.reason}`);
  throw new PermanentError(`the add-ons are not ready after ${minutes} minutes: ${obstacle.reason}`);
}
