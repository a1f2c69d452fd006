import { dnsLabel } from '../names.ts';
import { type Fields, isFields, type KubeObject, mapStrings, walk } from '../objects.ts';
import { hostRenamer } from './hosts.ts';
import { kindOf } from './split.ts';

/** Leaves room for what a StatefulSet appends to its name. */
const NAME_LIMIT = 52;

/** Fields that hold another object's name, by `parent.field` or by `field`, with the kind that they name. */
const REFERENCES = new Map([
  ['configMap.name', 'ConfigMap'],
  ['configMapRef.name', 'ConfigMap'],
  ['configMapKeyRef.name', 'ConfigMap'],
  ['secret.name', 'Secret'],
  ['secretRef.name', 'Secret'],
  ['secretKeyRef.name', 'Secret'],
  ['imagePullSecrets.name', 'Secret'],
  ['secrets.name', 'Secret'],
  ['secretName', 'Secret'],
  ['claimName', 'PersistentVolumeClaim'],
  ['volumeClaimName', 'PersistentVolumeClaim'],
  ['resourceClaimName', 'ResourceClaim'],
  ['resourceClaimTemplateName', 'ResourceClaimTemplate'],
  ['serviceAccountName', 'ServiceAccount'],
  ['serviceAccount', 'ServiceAccount'],
  ['serviceName', 'Service'],
  ['service.name', 'Service'],
  ['subdomain', 'Service'],
  ['rdzvHost', 'Service'],
  ['runtimeRef.name', 'TrainingRuntime'],
  ['podGroupName', 'PodGroup'],
  ['workloadName', 'Workload'],
  ['scheduling.k8s.io/group-name', 'PodGroup'],
  ['scheduling.x-k8s.io/pod-group', 'PodGroup'],
  ['kueue.x-k8s.io/queue-name', 'LocalQueue'],
  ['k8s.v1.cni.cncf.io/networks', 'NetworkAttachmentDefinition'],
]);

/** The labels by which operators mark a job's pods, and which a Service or an affinity in the file may select by. */
const JOB_LABEL = /(^|\/)(job-name|jobset-name)$/;

const keyOf = (kind: unknown, name: unknown): string =>
  `${kind === 'ClusterTrainingRuntime' ? 'TrainingRuntime' : kind}/${name}`;

/**
 * Copies of a file's objects under names of the trial's own, with the references between them kept. The job is
 * called `name`, and the rest start with it. A Namespace is left out, since the trial runs in the run's.
 */
export function renameObjects(
  written: KubeObject[],
  name: string,
  namespace: string,
  { keepMain = true }: { keepMain?: boolean } = {},
): KubeObject[] {
  const objects = written.filter(({ kind }) => kind !== 'Namespace');
  const main = keepMain ? objects.find(kindOf) : undefined;
  const oldMain = main?.metadata.name;
  // Objects that share a name still do, as a headless Service and its job often must.
  const renamed = (old: string): string => {
    // A chart names its objects after the release, which is the trial's already.
    if (old.includes(name)) return old;
    return old === oldMain ? name : dnsLabel(`${name}-${old}`, NAME_LIMIT);
  };
  const known = new Set(objects.map((object) => keyOf(object.kind, object.metadata.name)));
  // Operators make a Service named after the job, or after a JobSet's subdomain.
  const subdomain = (main?.spec as { network?: { subdomain?: string } } | undefined)?.network?.subdomain;
  const made = [oldMain, subdomain].filter((each) => each !== undefined);
  for (const service of made) known.add(keyOf('Service', service));
  const renameHosts = hostRenamer({ objects, main, made }, renamed, namespace);

  const renameReferences = (fields: Fields, path: string[]): void => {
    const parent = path.findLast((key) => !/^\d+$/.test(key));
    for (const [field, value] of Object.entries(fields)) {
      if (typeof value !== 'string' || path.length === 0 || parent === 'metadata') continue;
      const kind = REFERENCES.get(`${parent}.${field}`) ?? REFERENCES.get(field) ?? (field === 'name' && fields.kind);
      if (known.has(keyOf(kind, value)) || (JOB_LABEL.test(field) && value === oldMain)) {
        fields[field] = renamed(value);
        if (parent === 'subjects') fields.namespace = namespace;
      }
    }
    if (parent === 'matchExpressions' && JOB_LABEL.test(String(fields.key)) && Array.isArray(fields.values)) {
      fields.values = fields.values.map((old) => (old === oldMain ? name : old));
    }
    if (parent === 'rules' && Array.isArray(fields.resourceNames)) {
      const names = new Set(objects.map(({ metadata }) => metadata.name));
      fields.resourceNames = fields.resourceNames.map((old) => (names.has(old) ? renamed(old) : old));
    }
  };

  return objects.map((object) => {
    const copy = mapStrings(object, (text, path) => renameHosts(text, hintFor(object, path)));
    walk(copy, renameReferences);
    copy.metadata = { ...copy.metadata, name: renamed(object.metadata.name) };
    return copy;
  });
}

/**
 * The text that comes before a string of free text, for telling whether it is a host: the variable's name, or the
 * previous argument. Absent for fields that are no free text.
 */
function hintFor(object: KubeObject, path: string[]): string | undefined {
  const [owner, field = ''] = path.slice(-2);
  const parent = path.slice(0, -1).reduce<unknown>((value, key) => (value as Fields)[key], object);
  if (path.length === 2 && (owner === 'data' || owner === 'stringData')) {
    return object.kind === 'Secret' && owner === 'data' ? undefined : `${field}=`;
  }
  if ((owner === 'command' || owner === 'args') && Array.isArray(parent)) return `${parent[Number(field) - 1] ?? ''} `;
  return field === 'value' && path.at(-3) === 'env' && isFields(parent) ? `${parent.name}=` : undefined;
}
