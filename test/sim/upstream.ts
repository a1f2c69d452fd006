import { createHash } from 'node:crypto';
import { fileUrl } from '../../lib/addons/addon.ts';
import { ADDONS } from '../../lib/addons/addons.ts';

const FURTHER_KINDS = { 'training-operator': ['TFJob'], trainer: ['TrainingRuntime', 'ClusterTrainingRuntime'] };

function workload(kind, name, namespace, image) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image }] } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template },
  };
}

/** An operator's outline: its kinds, a Deployment, and a webhook that answers once that is available. */
function operator(name, { apiVersion, kind }) {
  const [group, version] = apiVersion.split('/');
  const definition = (each) => ({
    ...{ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
    metadata: { name: `${each.toLowerCase()}s.${group}` },
    spec: {
      group,
      names: { kind: each },
      scope: each.startsWith('Cluster') ? 'Cluster' : 'Namespaced',
      versions: [{ name: version }],
    },
  });
  const webhook = {
    name: `${name}.${group}`,
    rules: [{ apiGroups: [group] }],
    clientConfig: { service: { namespace: name } },
  };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
    ...[kind, ...(FURTHER_KINDS[name] ?? [])].map(definition),
    workload('Deployment', name, name, `example.com/${name}:1`),
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name },
      webhooks: [webhook],
    },
  ];
}

const asYaml = (objects) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const standIns = new Map();
const kustomized = new Map();

// Upstream's files are not in this repository. So each is replaced by a stand-in, and in this process its pin by the
// stand-in's checksum: the product still verifies every download.
for (const [name, { download, provides }] of Object.entries(ADDONS)) {
  if (!download) continue;
  const plugin = [workload('DaemonSet', name, 'kube-system', 'nvcr.io/nvidia/k8s-device-plugin:1')];
  const text = asYaml(provides ? operator(name, provides) : plugin);
  if (download.kustomize) kustomized.set(download.kustomize.entry, text);
  for (const path of Object.keys(download.files)) {
    standIns.set(fileUrl(download, path), text);
    download.files[path] = createHash('sha256').update(text).digest('hex');
  }
}

/** The internet, and the programs of the kubectl layer. A test may replace any file or program. */
export function upstream() {
  const files = new Map(standIns);
  const fetch = (url) => new Response(files.get(url) ?? 'Not Found', { status: files.has(url) ? 200 : 404 });
  const programs = {
    kubectl: (args) => [...kustomized].find(([entry]) => args.some((arg) => arg.endsWith(entry)))[1],
    /** Every chart is one Deployment, and installing one changes nothing. */
    helm: ([verb, release]) =>
      verb === 'template' ? asYaml([workload('Deployment', release, undefined, 'example.com/chart:1')]) : '',
  };
  return { internet: { files, fetch }, programs };
}
