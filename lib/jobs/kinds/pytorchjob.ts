import type { JobContext } from '../context.ts';
import type { JobObjects, Kind, PodGroup } from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import { peerService } from '../peers.ts';
import { slotsOf } from '../workload.ts';
import {
  buildReplicaSpecs,
  type KubeflowSpec,
  kubeflowGroups,
  kubeflowReaders,
  kubeflowStatus,
  type ReplicaSpecs,
  replicaSpecProblems,
  settleKubeflow,
} from './kubeflow.ts';

const TYPES = ['Master', 'Worker'];
const CONTAINER = 'pytorch';

interface Spec extends KubeflowSpec {
  pytorchReplicaSpecs: ReplicaSpecs;
  nprocPerNode?: string;
  elasticPolicy?: { minReplicas?: number; maxReplicas?: number; maxRestarts?: number };
}

const specOf = (main: KubeObject): Spec => main.spec as Spec;
const podCount = (specs: ReplicaSpecs): number =>
  Object.values(specs).reduce((sum, { replicas = 1 }) => sum + replicas, 0);

function build(context: JobContext, name: string): JobObjects {
  const spec: Spec = {
    nprocPerNode: String(slotsOf(context.case.job.roles.at(-1))),
    pytorchReplicaSpecs: buildReplicaSpecs(context, TYPES, CONTAINER),
  };
  return {
    main: { apiVersion: pytorchjob.apiVersion, kind: pytorchjob.kind, metadata: { name }, spec },
    companions: [],
  };
}

function problems({ main }: JobObjects): string[] {
  const { pytorchReplicaSpecs, elasticPolicy = {} } = specOf(main);
  const found = replicaSpecProblems(pytorchReplicaSpecs, { types: TYPES, single: ['Master'], container: CONTAINER });
  // The operator takes a missing bound from the other one.
  const { minReplicas = elasticPolicy.maxReplicas, maxReplicas = minReplicas } = elasticPolicy;
  const pods = podCount(pytorchReplicaSpecs);
  if (minReplicas !== maxReplicas) {
    found.push(
      `spec.elasticPolicy is an elastic range of ${minReplicas} to ${maxReplicas} replicas, so the world size could ` +
        'change in mid-trial: set minReplicas and maxReplicas to the number of replicas, or remove elasticPolicy',
    );
  } else if (minReplicas !== undefined && ![pods, pytorchReplicaSpecs.Worker?.replicas].includes(minReplicas)) {
    found.push(
      `spec.elasticPolicy has torchrun train on ${minReplicas} replicas, and the job has ${pods}: ` +
        `set minReplicas and maxReplicas to ${pods}, or remove both`,
    );
  }
  return found;
}

function settle(objects: JobObjects): void {
  const spec = specOf(objects.main);
  // torchrun would retry inside its container, unseen. The same retries are counted when the container restarts.
  if (spec.elasticPolicy?.maxRestarts) {
    const roles = Object.values(spec.pytorchReplicaSpecs);
    const pods = podCount(spec.pytorchReplicaSpecs);
    // Each retry restarts every replica, and the operator gives up as soon as their sum reaches its limit.
    spec.runPolicy = { backoffLimit: spec.elasticPolicy.maxRestarts * pods + 1, ...spec.runPolicy };
    for (const role of roles) role.restartPolicy = 'OnFailure';
    spec.elasticPolicy.maxRestarts = 0;
  }
  // A limit with no policy relies on the operator's default, which is OnFailure.
  settleKubeflow(spec, spec.pytorchReplicaSpecs, spec.runPolicy?.backoffLimit ? 'OnFailure' : 'Never');
  publishMaster(objects);
}

/**
 * The operator names the master only while it is ready, and a worker's init container fails after looking for 200 s:
 * less than a large image takes to pull. This gives the master its name for as long as its pod exists.
 */
function publishMaster({ main, companions }: JobObjects): void {
  const { name } = main.metadata;
  const all = kubeflowGroups(specOf(main).pytorchReplicaSpecs, CONTAINER);
  const master = all.find(({ role }) => role === 'master')?.template.spec;
  const taken = companions.some(({ kind, metadata }) => kind === 'Service' && metadata.name === name);
  if (!master || all.length === 1 || taken || master.hostname || master.subdomain) return;
  Object.assign(master, { hostname: `${name}-master-0`, subdomain: name });
  companions.push(peerService(name, 'master'));
}

/** Waiting in the worker's own image also pulls it while the master's is pulled, and not afterwards. */
function groups({ main }: JobObjects): PodGroup[] {
  const all = kubeflowGroups(specOf(main).pytorchReplicaSpecs, CONTAINER);
  const master = all.find(({ role }) => role === 'master');
  if (!master) return all;
  const host = `${main.metadata.name}-master-0`;
  const { hostname, subdomain } = master.template.spec;
  const published = hostname === host && subdomain === main.metadata.name;
  const wait = published ? { peers: [`${host}.${subdomain}`], searched: subdomain } : { peers: [host] };
  return all.map((group) => (group === master ? group : { ...group, ...wait }));
}

export const pytorchjob: Kind = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'PyTorchJob',
  addons: ['training-operator'],
  build,
  problems,
  settle,
  groups,
  status: kubeflowStatus,
  ...kubeflowReaders,
};
