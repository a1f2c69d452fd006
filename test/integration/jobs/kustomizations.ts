import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { onTestFinished } from 'vitest';
import { fileUrl } from '../../../lib/addons/addon.ts';
import { ADDONS } from '../../../lib/addons/addons.ts';
import { sha256Of } from '../../../lib/runtime/hash.ts';
import { shared } from '../../shared.ts';

// Of JobSet's and Trainer's files, ../shared has only the definitions. The rest is written here, with upstream's names.

function controller({ namespace, name, image, webhook, configuration, group, resource }) {
  const labels = { app: name };
  const rule = { apiGroups: [group], apiVersions: ['*'], operations: ['CREATE'], resources: [resource] };
  const clientConfig = { service: { name, namespace } };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    {
      ...{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, namespace } },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'manager', image }] } },
      },
    },
    {
      ...{ apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' },
      metadata: { name: configuration },
      webhooks: [{ name: webhook, admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig, rules: [rule] }],
    },
  ];
}

const STAND_INS = {
  jobset: {
    objects: controller({
      namespace: 'jobset-system',
      name: 'jobset-controller-manager',
      image: 'us-central1-docker.pkg.dev/k8s-staging-images/jobset/jobset:main',
      configuration: 'jobset-validating-webhook-configuration',
      webhook: 'vjobset.kb.io',
      group: 'jobset.x-k8s.io',
      resource: 'jobsets',
    }),
    beside: [],
  },
  trainer: {
    objects: controller({
      namespace: 'kubeflow-system',
      name: 'kubeflow-trainer-controller-manager',
      image: 'ghcr.io/kubeflow/trainer/trainer-controller-manager:v2.3.0',
      configuration: 'validator.trainer.kubeflow.org',
      webhook: 'validator.trainjob.trainer.kubeflow.org',
      group: 'trainer.kubeflow.org',
      resource: 'trainjobs',
    }),
    // Upstream's overlay takes in this folder, which is not downloaded.
    beside: ['../../third-party/jobset'],
  },
};

/** Until the test ends, only the definitions keep their pins. Gives what a mirror has at a path. */
export function standInKustomizations() {
  const mirror = new Map();
  for (const [name, { objects, beside }] of Object.entries(STAND_INS)) {
    const { download } = ADDONS[name];
    const pinned = download.files;
    onTestFinished(() => void Object.assign(download, { files: pinned }));
    const checksums = new Map(Object.entries(pinned).map(([path, sha256]) => [basename(path), sha256]));
    const definitions = [...checksums.keys()].filter((file) =>
      /^(jobset\.x-k8s\.io|trainer\.kubeflow\.org)_/.test(file),
    );
    const files = {
      ...Object.fromEntries(definitions.map((file) => [file, readFileSync(shared('upstream/crds', file))])),
      'manager.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
      'kustomization.yaml': JSON.stringify({ resources: [...definitions, 'manager.yaml', ...beside] }),
    };
    download.files = {};
    for (const [file, text] of Object.entries(files)) {
      const path = `${download.kustomize.entry}/${file}`;
      download.files[path] = definitions.includes(file) ? checksums.get(file) : sha256Of(text);
      mirror.set(fileUrl(download, path, ''), text);
    }
  }
  return (url) => mirror.get(url);
}
