import { isMapping, type Mapping, mapLeaves, valueAt } from '../config/values.ts';
import { KINDS } from '../jobs/kinds.ts';
import type { KubeObject } from '../jobs/objects.ts';
import { ACCELERATORS } from '../jobs/placement.ts';
import type { Input } from './draft.ts';

const RUN_POLICY = [
  'cleanPodPolicy',
  'backoffLimit',
  'activeDeadlineSeconds',
  'ttlSecondsAfterFinished',
  'schedulingPolicy',
];
const SET_BY_CLUSTER = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'managedFields',
  'selfLink',
  'ownerReferences',
];

const GPU = ACCELERATORS.nvidia;

const groupOf = (apiVersion: string): string => apiVersion.split('/')[0] ?? '';

function updateVersion(object: KubeObject, spec: Mapping, input: Input): void {
  const current = Object.values(KINDS).find(
    ({ kind, apiVersion }) => kind === object.kind && groupOf(apiVersion) === groupOf(object.apiVersion),
  );
  if (!current) return;
  if (current.apiVersion !== object.apiVersion) {
    input.note(
      `changed apiVersion ${object.apiVersion} to ${current.apiVersion}${object.kind === 'MPIJob' ? ', whose workers need sshd in the image' : ''}`,
    );
    object.apiVersion = current.apiVersion;
  }
  for (const field of groupOf(object.apiVersion) === 'kubeflow.org' ? RUN_POLICY.filter((each) => each in spec) : []) {
    spec.runPolicy = { [field]: spec[field], ...(spec.runPolicy as Mapping) };
    delete spec[field];
    input.note(`moved spec.${field} to spec.runPolicy`);
  }
}

/** The first MPIJob had one template. Its operator gave the command to a launcher, and the resources to the workers. */
function splitMpiTemplate(spec: Mapping, input: Input): void {
  const { template, gpus, gpusPerNode = 8, replicas } = spec;
  if (!isMapping(valueAt(template, ['spec', 'containers', 0])) || spec.mpiReplicaSpecs) return;
  const copy = (): [unknown, Mapping] => {
    const pod = mapLeaves(template, (leaf) => leaf);
    return [pod, valueAt(pod, ['spec', 'containers', 0]) as Mapping];
  };
  const [[launcherPod, launcher], [workerPod, worker]] = [copy(), copy()];
  delete launcher.resources;
  delete worker.command;
  delete worker.args;
  const each = Math.min(Number(gpus), Number(gpusPerNode));
  if (each) {
    const limits = { ...(valueAt(worker, ['resources', 'limits']) as Mapping), [GPU]: each };
    worker.resources = { ...(worker.resources as Mapping), limits };
  }
  spec.slotsPerWorker ??= valueAt(worker, ['resources', 'limits', GPU]) || 1;
  spec.mpiReplicaSpecs = {
    Launcher: { replicas: 1, template: launcherPod },
    Worker: { replicas: each ? Math.ceil(Number(gpus) / each) : (replicas ?? 1), template: workerPod },
  };
  for (const field of ['template', 'gpus', 'gpusPerNode', 'replicas']) delete spec[field];
  input.note('split spec.template into a Launcher with its command, and Workers with its resources');
}

function pinWorldSize(spec: Mapping, input: Input): void {
  const policy = spec.elasticPolicy;
  if (!isMapping(policy)) return;
  const workers = valueAt(spec, ['pytorchReplicaSpecs', 'Worker', 'replicas']) ?? 1;
  if (String(policy.minReplicas) !== String(policy.maxReplicas)) {
    input.note(
      `pinned the elastic range of ${policy.minReplicas} to ${policy.maxReplicas} replicas at ${workers}, so that the world size cannot change in a trial`,
    );
    Object.assign(policy, { minReplicas: workers, maxReplicas: workers });
  }
  if (policy.metrics) input.note('dropped spec.elasticPolicy.metrics, which would scale the job');
  delete policy.metrics;
}

/** Brings an object to what today's operators accept and a benchmark needs. */
export function modernize(object: KubeObject, input: Input): void {
  const metadata: Mapping = isMapping(object.metadata) ? object.metadata : {};
  if ('status' in object || SET_BY_CLUSTER.some((field) => field in metadata))
    input.note(`dropped what a cluster wrote into the ${object.kind}`);
  delete object.status;
  for (const field of SET_BY_CLUSTER) delete metadata[field];
  if (isMapping(metadata.annotations)) delete metadata.annotations['kubectl.kubernetes.io/last-applied-configuration'];
  if (!isMapping(object.spec)) return;
  updateVersion(object, object.spec, input);
  if (object.kind === 'MPIJob') splitMpiTemplate(object.spec, input);
  pinWorldSize(object.spec, input);
}
