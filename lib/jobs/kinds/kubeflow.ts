import type { Job } from '../../plan/plan.ts';
import type { JobContext } from '../context.ts';
import {
  conditionStatus,
  type JobStatus,
  leadFirst,
  numberOn,
  type PodGroup,
  type PodTemplate,
  podGroup,
  podReaders,
  RESTART_LIMIT,
} from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import { roleTemplate } from '../workload.ts';

export interface ReplicaSpec {
  replicas?: number;
  restartPolicy?: string;
  template: PodTemplate;
}

export type ReplicaSpecs = Record<string, ReplicaSpec>;

/** What PyTorchJob, TFJob and MPIJob have in common. */
export interface KubeflowSpec {
  runPolicy?: { backoffLimit?: number; cleanPodPolicy?: string; ttlSecondsAfterFinished?: number };
  /** Where older manifests have it. */
  cleanPodPolicy?: string;
}

/** `types` are the operator's spellings of the roles. */
export function buildReplicaSpecs(context: JobContext, types: string[], container: string): ReplicaSpecs {
  return Object.fromEntries(
    context.case.job.roles.map((role) => [
      types.find((type) => type.toLowerCase() === role.name) ?? role.name,
      { replicas: role.replicas, template: roleTemplate(context, role, container) },
    ]),
  );
}

/**
 * A clean-pod policy is always None: the job is deleted as soon as its logs are saved, which frees the pods no
 * later, and any other policy deletes workers that are still writing when the lead ends.
 */
export function settleKubeflow(spec: KubeflowSpec, replicaSpecs: ReplicaSpecs, implied = 'Never'): void {
  for (const [type, replica] of Object.entries(replicaSpecs)) {
    // A sweep over sizes can leave a role empty, which the operators refuse.
    if (replica.replicas === 0) delete replicaSpecs[type];
    // The operators overwrite the pod's policy with the replica's, and warn if the pod has one.
    replica.restartPolicy ??= replica.template.spec.restartPolicy ?? implied;
    delete replica.template.spec.restartPolicy;
    replica.replicas ??= 1;
  }
  const retried = Object.values(replicaSpecs).some(({ restartPolicy }) => restartPolicy !== 'Never');
  spec.runPolicy = { backoffLimit: retried ? RESTART_LIMIT : 0, ...spec.runPolicy, cleanPodPolicy: 'None' };
  delete spec.runPolicy.ttlSecondsAfterFinished;
  delete spec.cleanPodPolicy;
}

export function kubeflowGroups(replicaSpecs: ReplicaSpecs, container?: string): PodGroup[] {
  return leadFirst(
    Object.entries(replicaSpecs).map(([type, { replicas = 1, restartPolicy, template }]) =>
      podGroup(
        { role: type.toLowerCase(), replicas, template, retried: restartPolicy !== 'Never' },
        container ?? template.spec.containers[0]?.name,
      ),
    ),
  );
}

interface ReplicaRules {
  types: string[];
  /** The types of which the operator allows one replica. */
  single: string[];
  container?: string;
  /** The operator takes `worker` for `Worker`. */
  anyCase?: boolean;
}

export function replicaSpecProblems(
  replicaSpecs: ReplicaSpecs,
  { types, single, container, anyCase }: ReplicaRules,
): string[] {
  return Object.entries(replicaSpecs).flatMap(([type, { replicas = 1, template }]) => {
    const is = (known: string): boolean => (anyCase ? known.toLowerCase() === type.toLowerCase() : known === type);
    if (!types.some(is)) return [`role ${type} is not one of ${types.join(', ')}`];
    if (single.some(is) && replicas > 1) return [`role ${type} has ${replicas} replicas, and can have only 1`];
    if (container && !template.spec.containers.some(({ name }) => name === container)) {
      return [`role ${type} needs a container named ${container}: the operator refuses it otherwise`];
    }
    return [];
  });
}

/**
 * Parameter servers and evaluators never end by themselves. Nor do the workers of a chief that has parameter
 * servers, under TensorFlow 2's ParameterServerStrategy.
 */
export function tensorflowDeciders(job: Job, names = { chief: 'chief', ps: 'ps', evaluator: 'evaluator' }): string[] {
  const roles = job.roles.map(({ name }) => name);
  const chief = roles.find((role) => role === names.chief || role === 'master');
  if (chief && roles.includes(names.ps)) return [chief];
  const ending = roles.filter((role) => role !== names.ps && role !== names.evaluator);
  return ending.length > 0 ? ending : roles;
}

export const kubeflowStatus = (object: KubeObject): JobStatus =>
  conditionStatus(object, { failed: ['Failed'], succeeded: ['Succeeded'] }, false);

export const REPLICA_INDEX = 'training.kubeflow.org/replica-index';
export const kubeflowReaders = podReaders((pod) => numberOn(pod, REPLICA_INDEX));
