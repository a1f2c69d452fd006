import type { ServiceConfig } from '../config/experiment.ts';
import type { Place } from '../config/problems.ts';
import { companionProblems } from '../jobs/manifest/companions.ts';
import type { Planning, Variant } from './context.ts';
import { checkRunnable } from './job.ts';
import type { HelmChart, Service } from './plan.ts';

const CONTAINER_KEYS = ['image', 'command', 'env', 'gpus', 'resources', 'ready'] as const;

export function checkChart({ repo, chart }: HelmChart, place: Place): void {
  if (!repo && !/^(oci|https?):\/\//.test(chart))
    place.at('chart').report('needs a `repo`, or must be an oci:// or https:// URL.');
}

async function planService(
  name: string,
  config: ServiceConfig,
  place: Place,
  planning: Planning,
): Promise<Service | undefined> {
  const { helm, manifest, host, port } = config;
  if (config.vars && !manifest) place.at('vars').report('fills a `manifest`, and there is none.');
  if (!helm && !manifest) {
    const { image, command, env = {}, gpus = 0, resources = {}, ready } = config;
    const service: Service = { name, type: 'container', port, ready, image, command, env, gpus, resources };
    checkRunnable(service, planning, place);
    if (ready && !port) place.at('ready').report('needs a `port` to ask.');
    if (host) place.at('host').report('is for a `helm` or `manifest` service.');
    return service;
  }
  if (helm && manifest) return place.report('has both `helm` and `manifest`. Keep one.');
  if (planning.target === 'local') return place.report('target local runs a service only as a `command`.');
  for (const key of CONTAINER_KEYS) {
    if (config[key] !== undefined)
      place.at(key).report(`cannot be set beside \`${helm ? 'helm' : 'manifest'}\`, which decides it.`);
  }
  if (helm) {
    checkChart(helm, place.at('helm'));
    return { name, type: 'helm', port, host, helm };
  }
  const objects = await planning.manifests.objects(manifest ?? '', config.vars ?? {}, place);
  for (const problem of companionProblems(objects ?? [])) place.at('manifest').report(problem);
  return objects && { name, type: 'manifest', port, host, objects };
}

export async function planServices({ value, place }: Variant, planning: Planning): Promise<Service[]> {
  const services: Service[] = [];
  for (const [written, config] of Object.entries(value.services)) {
    const name = written.toLowerCase().replaceAll('_', '-');
    const here = place.at('services', written);
    if (services.some((other) => other.name === name))
      here.report('has the same <NAME>_HOST variable as another service.');
    const service = await planService(name, config, here, planning);
    if (service) services.push(service);
  }
  return services;
}
