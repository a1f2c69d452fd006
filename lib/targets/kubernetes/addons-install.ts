import pMap from 'p-map';
import { builtinAddon } from '../../addons/addons.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import type { Addon } from '../../plan/plan.ts';
import type { Run } from '../target.ts';
import { downloadFile, downloadObjects, parseObjects } from './addons-files.ts';
import { type KubeApi, type ObjectRef, refOf } from './api.ts';
import { installChart } from './helm.ts';
import type { Site } from './site.ts';

export interface Installed {
  version: string;
  /** They must be available before a job is tried. */
  deployments: ObjectRef[];
}

/** Each stage needs those before it. Webhooks come last: until their pods run they refuse what they watch. */
const STAGES = [
  /^(Namespace|CustomResourceDefinition)$/,
  /^(ServiceAccount|(Cluster)?Role|Secret|ConfigMap|Service|PriorityClass)$/,
  /^(?!.*WebhookConfiguration$)/,
  /./,
];

async function applyInStages(api: KubeApi, objects: KubeObject[]): Promise<KubeObject[]> {
  const applied: KubeObject[] = [];
  const stageOf = ({ kind }: KubeObject): number => STAGES.findIndex((stage) => stage.test(kind));
  for (const stage of STAGES.keys()) {
    const due = objects.filter((object) => stageOf(object) === stage);
    applied.push(
      ...(await pMap(due, ({ status: _, ...object }) => api.apply(object as KubeObject), { concurrency: 16 })),
    );
  }
  return applied;
}

const deploymentsAmong = (objects: KubeObject[]): ObjectRef[] =>
  objects.filter(({ kind }) => kind === 'Deployment').map(refOf);

/** Applies an add-on's objects, without waiting for its pods. */
export async function installAddon(run: Run, site: Site, addon: Addon): Promise<Installed> {
  const { world, plan } = run;
  if (addon.type === 'helm') {
    const namespace = addon.namespace ?? addon.name;
    await installChart(run, site, { name: addon.name, namespace, chart: addon.helm });
    const ref = { apiVersion: 'apps/v1', kind: 'Deployment' };
    const own = (await site.api.list({ ...ref, namespace })).filter(
      ({ metadata }) => metadata.annotations?.['meta.helm.sh/release-name'] === addon.name,
    );
    const deployments = deploymentsAmong(own.map((object) => ({ ...object, ...ref })));
    return { version: addon.helm.version ?? addon.helm.chart, deployments };
  }
  if (addon.type === 'manifest') {
    const objects = parseObjects(await downloadFile(world, addon.url, addon.sha256), addon.url);
    const deployments = deploymentsAmong(await applyInStages(site.api, objects));
    return { version: `sha256:${addon.sha256.slice(0, 12)}`, deployments };
  }
  const { version, download, objects } = builtinAddon(addon.name);
  const downloaded = download ? await downloadObjects(world, download, plan.mirror.downloads) : [];
  return { version, deployments: deploymentsAmong(await applyInStages(site.api, objects(downloaded))) };
}
