import type { JobContext } from '../context.ts';
import type { JobObjects, Kind } from '../kind.ts';
import type { KubeObject } from '../objects.ts';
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
  const { minReplicas, maxReplicas } = elasticPolicy;
  if (minReplicas !== undefined && maxReplicas !== undefined && minReplicas !== maxReplicas) {
    found.push(
      `spec.elasticPolicy is an elastic range of ${minReplicas} to ${maxReplicas} replicas, so the world size could ` +
        'change in mid-trial: set minReplicas and maxReplicas to the number of workers, or remove elasticPolicy',
    );
  }
  return found;
}

function settle({ main }: JobObjects): void {
  const spec = specOf(main);
  // torchrun would retry inside its container, unseen. The same retries are counted when the container restarts.
  if (spec.elasticPolicy?.maxRestarts) {
    spec.runPolicy = { backoffLimit: spec.elasticPolicy.maxRestarts, ...spec.runPolicy };
    spec.elasticPolicy.maxRestarts = 0;
  }
  // A limit with no policy relies on the operator's default, which is OnFailure.
  settleKubeflow(spec, spec.pytorchReplicaSpecs, spec.runPolicy?.backoffLimit ? 'OnFailure' : 'Never');
}

export const pytorchjob: Kind = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'PyTorchJob',
  addons: ['training-operator'],
  build,
  problems,
  settle,
  groups: ({ main }) => kubeflowGroups(specOf(main).pytorchReplicaSpecs, CONTAINER),
  status: kubeflowStatus,
  ...kubeflowReaders,
};
