import type { JobContext } from '../../jobs/context.ts';
import { runLabels, serviceAccountName } from '../../jobs/names.ts';
import { renderJob } from '../../jobs/render.ts';
import type { Progress, Run } from '../target.ts';
import { ensureAddons } from './addons.ts';
import { type KindRef, unlessRefused } from './api.ts';
import { enterNamespace } from './namespace.ts';
import { poolAgent } from './pool-agent.ts';
import { applyJobSecrets, applyPullSecret } from './secrets.ts';
import type { Site } from './site.ts';
import { distinctKinds, SITE_NOTE, type SiteNote } from './site-note.ts';
import { firstContexts } from './trial-context.ts';

export { siteSecretValues } from './secrets.ts';

const FURNISHED_NOTE = 'site-furnished';
const SERVICE_ACCOUNT = { apiVersion: 'v1', kind: 'ServiceAccount' };

export async function prepareSite(run: Run, site: Site): Promise<Progress> {
  if (!(await run.state.get(FURNISHED_NOTE))) {
    await furnish(run, site);
    await run.state.put(FURNISHED_NOTE, true);
  }
  const progress = await ensureAddons(run, site);
  // An add-on may be what makes a Secret that the config names.
  if (progress.status === 'done') await applyJobSecrets(run, site);
  return progress;
}

async function furnish(run: Run, site: Site): Promise<void> {
  const { api, namespace } = site;
  const contexts = firstContexts(run, site);
  const { context, server } = api;
  const shared = run.plan.namespace !== undefined;
  await run.state.create<SiteNote>(SITE_NOTE, { context, server, namespace, shared, kinds: kindsOf(run, contexts) });
  await enterNamespace(run, site);
  if (run.plan.target !== 'eks') {
    await Promise.all([applyPullSecret(run, site), awaitDefaultAccount(run, site)]);
    return;
  }
  const metadata = { name: serviceAccountName(run.id), namespace, labels: runLabels(run.id) };
  await Promise.all([applyPullSecret(run, site), api.apply({ ...SERVICE_ACCOUNT, metadata })]);
  const firsts = run.plan.pools.flatMap(({ id }) => contexts.find((entry) => entry.case.pool === id) ?? []);
  await Promise.all(firsts.map((first) => api.apply(poolAgent(first))));
}

/** Only what the run uses, since someone confined to a namespace may not be allowed to list the rest. */
function kindsOf({ plan }: Run, contexts: JobContext[]): KindRef[] {
  const onEks = plan.target === 'eks';
  const core = [
    ...(plan.namespace ? ['ConfigMap'] : []),
    ...(plan.secrets.length > 0 ? ['Secret'] : []),
    ...(onEks ? ['ServiceAccount', 'PersistentVolumeClaim', 'PersistentVolume'] : []),
  ];
  return distinctKinds([
    ...core.map((kind) => ({ apiVersion: 'v1', kind })),
    ...(onEks
      ? [
          { apiVersion: 'apps/v1', kind: 'DaemonSet' },
          { apiVersion: 'batch/v1', kind: 'Job' },
        ]
      : []),
    ...contexts.flatMap((context) => distinctKinds(renderJob(context))),
  ]);
}

/** A new namespace refuses pods until a controller has given it this account. */
async function awaitDefaultAccount({ world }: Run, { api, namespace }: Site): Promise<void> {
  for (let tries = 0; tries < 50; tries++) {
    const absent = api.get({ ...SERVICE_ACCOUNT, namespace, name: 'default' }).then((found) => !found);
    if (!(await unlessRefused(absent, 403))) return;
    await world.clock.sleep(100);
  }
}
