import { join } from 'node:path';
import type { JobContext } from '../../jobs/context.ts';
import { serviceName } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import { renderService } from '../../jobs/services.ts';
import type { HelmChart, Service } from '../../plan/plan.ts';
import type { Results } from '../../results/results.ts';
import { messageOf, PermanentError } from '../../runtime/errors.ts';
import type { World } from '../../runtime/world.ts';
import type { Run } from '../target.ts';
import { parseObjects, withFiles } from './addons-files.ts';
import type { ClusterAccess } from './api.ts';
import type { Site } from './site.ts';

interface Release {
  name: string;
  namespace: string;
  chart: HelmChart;
}

/** Failures that a later try may not meet. Any other is a fault of the chart or its values. */
const PASSING =
  /timeout|timed out|deadline exceeded|connection re|EOF|unreachable|failed calling webhook|another operation|\b(429|50[0-4])\b/i;

async function kubeconfig(access: ClusterAccess & { type: 'eks' }): Promise<string> {
  const cluster = { server: access.server, 'certificate-authority-data': access.certificateAuthority };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'run', cluster }],
    users: [{ name: 'run', user: { token: await access.token() } }],
    contexts: [{ name: 'run', context: { cluster: 'run', user: 'run' } }],
    'current-context': 'run',
  });
}

/** Runs Helm with its homes in a temporary folder: a Lambda can write nowhere else, and a user's stay untouched. */
async function helm(
  world: World,
  { access }: Site,
  release: Release,
  verb: string[],
  flags: string[],
): Promise<string> {
  const { repo, chart, version, values } = release.chart;
  if (chart.startsWith('-') || !(repo || /^(oci|https?):\/\//.test(chart))) {
    throw new PermanentError(`chart ${chart} needs a \`repo\`, or must be an oci:// or https:// address`);
  }
  const source = repo?.startsWith('oci://')
    ? [`${repo.replace(/\/$/, '')}/${chart}`]
    : [chart, ...(repo ? [`--repo=${repo}`] : [])];
  const files = {
    'values.json': JSON.stringify(values),
    ...(access.type === 'eks' && { kubeconfig: await kubeconfig(access) }),
  };
  try {
    return await withFiles(files, (folder) =>
      world.execute(
        'helm',
        [
          ...verb,
          release.name,
          ...source,
          ...(version ? [`--version=${version}`] : []),
          `--namespace=${release.namespace}`,
          `--values=${join(folder, 'values.json')}`,
          ...(access.type === 'kubeconfig' && access.context ? [`--kube-context=${access.context}`] : []),
          ...flags,
        ],
        {
          ...Object.fromEntries(['CACHE', 'CONFIG', 'DATA'].map((home) => [`HELM_${home}_HOME`, join(folder, home)])),
          KUBECACHEDIR: join(folder, 'discovery'),
          ...(access.type === 'eks' && { KUBECONFIG: join(folder, 'kubeconfig') }),
        },
      ),
    );
  } catch (error) {
    const message = `Helm chart ${chart}: ${messageOf(error).trim()}`;
    throw PASSING.test(message) ? new Error(message) : new PermanentError(message);
  }
}

/** Installs or upgrades a release. It waits for the chart's hooks, and not for its pods. */
export async function installChart({ world }: Run, site: Site, release: Release): Promise<void> {
  await helm(world, site, release, ['upgrade', '--install'], ['--create-namespace', '--timeout=5m']);
}

/** A launch is called again until its services are ready, and a chart may render new random values each time. */
const latest = new WeakMap<Results, Map<string, { release: string; objects: KubeObject[] }>>();

/**
 * A service's chart is rendered and applied, not installed: only so do its pods get the trial's labels, nodes and
 * tolerations, without which they would run on the system node and leave no log. Install hooks run beside the rest.
 */
export async function renderHelmService(
  { world }: Run,
  site: Site,
  context: JobContext,
  service: Service & { type: 'helm' },
): Promise<KubeObject[]> {
  const rendered = latest.get(world.results) ?? new Map();
  latest.set(world.results, rendered);
  const name = `${serviceName(context.runId, context.trial, service.name)}-helm`;
  if (rendered.get(service.name)?.release !== name) {
    const flags = ['--skip-tests', `--kube-version=${await site.api.version()}`];
    const text = await helm(world, site, { name, namespace: site.namespace, chart: service.helm }, ['template'], flags);
    const objects = parseObjects(text, `chart ${service.helm.chart}`).filter(({ metadata }) =>
      /install/.test(metadata.annotations?.['helm.sh/hook'] ?? 'install'),
    );
    rendered.set(service.name, { release: name, objects });
  }
  return renderService(context, service, rendered.get(service.name).objects);
}
