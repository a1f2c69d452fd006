import { namespaceOf } from '../../jobs/names.ts';
import { placementOf } from '../../jobs/placement.ts';
import { messageOf, PermanentError } from '../../runtime/errors.ts';
import { DONE, type Progress, type Run, type RunRef, type Target, type TeardownPass } from '../target.ts';
import type { ClusterAccess } from './api.ts';
import { INSTANCE_TYPE_LABEL } from './environment.ts';
import { launchOnSite } from './launch.ts';
import { preflight } from './preflight.ts';
import { prepareSite, siteSecretValues } from './prepare.ts';
import { removeFromSite } from './remove.ts';
import type { Site } from './site.ts';
import { SITE_NOTE, type SiteNote } from './site-note.ts';
import { clearSite } from './teardown.ts';
import { watchOnSite } from './watch.ts';

/** By store and run id, so that a run's steps share their connections. */
const sites = new WeakMap<object, Map<string, Site>>();

/** A run stays with the cluster on which it began, whatever the kubeconfig's current context becomes. */
async function siteOf({ id, world, state }: RunRef, namespace: string): Promise<Site> {
  const known = sites.get(world.results) ?? new Map<string, Site>();
  sites.set(world.results, known);
  const open = known.get(id);
  if (open) return open;
  const note = await state.get<SiteNote>(SITE_NOTE);
  const api = await world.connect({ type: 'kubeconfig', context: note?.context });
  if (note && note.server !== api.server) {
    throw new PermanentError(`context ${note.context} now points at ${api.server}, and the run was on ${note.server}`);
  }
  const access: ClusterAccess = { type: 'kubeconfig', context: api.context };
  known.set(id, { api, access, namespace });
  return { api, access, namespace };
}

const runSite = (run: Run): Promise<Site> => siteOf(run, namespaceOf(run.plan, run.id));
const nothing = async (): Promise<Progress> => DONE;

async function teardown(run: RunRef): Promise<TeardownPass> {
  const note = await run.state.get<SiteNote>(SITE_NOTE);
  if (!note) return { status: 'clean' };
  const leftovers = await siteOf(run, note.namespace).then(
    (site) => clearSite(run, site),
    (error: unknown) => [{ type: 'Namespace', id: note.namespace, detail: messageOf(error) }],
  );
  return leftovers.length > 0 ? { status: 'remaining', leftovers, seconds: 1 } : { status: 'clean' };
}

/** A namespace in the kubeconfig's current context. The nodes and storage are the cluster's own. */
export const kubernetesTarget: Target = {
  preflight,
  createCluster: nothing,
  startSystemNode: nothing,
  installAddons: async (run) => prepareSite(run, await runSite(run)),
  createStorage: nothing,
  stageDataset: nothing,
  startNodes: nothing,
  secretValues: async (run) => siteSecretValues(run, await runSite(run)),
  async launchJob(run, trial, capture) {
    const placement = placementOf(run.plan, trial.case);
    if (trial.case.instanceType) placement.nodeSelector[INSTANCE_TYPE_LABEL] = trial.case.instanceType;
    return launchOnSite(run, await runSite(run), trial, placement, capture);
  },
  watchJob: async (run, trial, watch) => watchOnSite(run, await runSite(run), trial, watch),
  removeJob: async (run, trial) => removeFromSite(run, await runSite(run), trial),
  async releaseNodes() {},
  clearCluster: nothing,
  teardown,
};
