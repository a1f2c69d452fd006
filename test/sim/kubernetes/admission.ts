import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { typeOf } from './store.ts';

const CLUSTER_SCOPED = new Set([
  ...['Namespace', 'Node', 'PersistentVolume', 'CustomResourceDefinition', 'ClusterRole', 'ClusterRoleBinding'],
  ...['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration', 'StorageClass', 'CSIDriver', 'CSINode'],
  ...['PriorityClass', 'RuntimeClass', 'APIService', 'ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'],
]);
const BUILT_IN_GROUP = /^(v1$|(apps|batch|policy|autoscaling|[a-z.]+\.k8s\.io)\/)/;
const SUBDOMAIN = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;
const NAMES = {
  Namespace: /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
  Service: /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/,
  Job: /^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/,
};
const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;
const MAX_DATA_BYTES = 2 ** 20;

/** Whether a kind lives in a namespace. Refuses one that the cluster does not serve. */
export function isNamespaced(store, { apiVersion, kind }) {
  if (BUILT_IN_GROUP.test(apiVersion)) return !CLUSTER_SCOPED.has(kind);
  const [group, version] = apiVersion.split('/');
  const definition = store
    .all('CustomResourceDefinition.apiextensions.k8s.io')
    .find(
      ({ spec }) => spec.group === group && spec.names.kind === kind && spec.versions.some((v) => v.name === version),
    );
  if (!definition) throw new KubeError(404, `the cluster has no kind ${kind} in ${apiVersion}`);
  return definition.spec.scope === 'Namespaced';
}

/** A webhook answers once the Deployments beside its Service are available. */
function callWebhooks(store, object) {
  if (BUILT_IN_GROUP.test(object.apiVersion)) return;
  const [group] = object.apiVersion.split('/');
  const hooks = ['Validating', 'Mutating']
    .flatMap((kind) => store.all(`${kind}WebhookConfiguration.admissionregistration.k8s.io`))
    .flatMap((configuration) => configuration.webhooks ?? [])
    .filter(({ rules }) => rules.some(({ apiGroups }) => apiGroups.includes(group)));
  for (const { name, clientConfig } of hooks) {
    const servers = store.all('Deployment.apps').filter((d) => d.metadata.namespace === clientConfig.service.namespace);
    if (servers.length === 0 || !servers.every(({ status }) => status?.availableReplicas)) {
      throw new KubeError(500, `Internal error occurred: failed calling webhook "${name}": no endpoints available`);
    }
  }
}

/** Refuses what the API server would refuse. Schemas are checked on the lab cluster, not here. */
export function admit(store, object, existing) {
  const { kind, metadata } = object;
  const invalid = (why) => new KubeError(422, `${kind} "${metadata.name}" is invalid: ${why}`);
  if (metadata.namespace && !existing) {
    const namespace = store.get('Namespace', undefined, metadata.namespace);
    if (!namespace) throw new KubeError(404, `namespaces "${metadata.namespace}" not found`);
    if (namespace.metadata.deletionTimestamp) {
      throw new KubeError(
        403,
        `unable to create new content in namespace ${metadata.namespace} because it is being terminated`,
      );
    }
  }
  if (!kind.includes('Role') && !(NAMES[kind] ?? SUBDOMAIN).test(metadata.name)) throw invalid('metadata.name');
  for (const [key, value] of Object.entries({ ...metadata.labels, ...object.spec?.template?.metadata?.labels })) {
    if (typeof value !== 'string' || !LABEL_VALUE.test(value)) throw invalid(`label ${key}: Invalid value: "${value}"`);
  }
  const dataBytes = Object.values(object.data ?? {}).join('').length * (kind === 'Secret' ? 0.75 : 1);
  if (dataBytes > MAX_DATA_BYTES) throw invalid('data: Too long: may not be more than 1048576 bytes');
  const podOf = (job) => JSON.stringify(job.spec.template.spec);
  if (existing && typeOf(object) === 'Job.batch' && podOf(object) !== podOf(existing)) {
    throw invalid('spec.template: field is immutable');
  }
  const account = kind === 'Pod' && !existing && (object.spec.serviceAccountName ?? 'default');
  if (account && account !== 'default' && !store.get('ServiceAccount', metadata.namespace, account)) {
    throw new KubeError(403, `pods "${metadata.name}" is forbidden: serviceaccount "${account}" not found`);
  }
  callWebhooks(store, object);
}
