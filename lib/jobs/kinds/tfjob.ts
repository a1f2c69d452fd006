import type { JobContext } from '../context.ts';
import type { JobObjects, Kind } from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import {
  buildReplicaSpecs,
  type KubeflowSpec,
  kubeflowGroups,
  kubeflowReaders,
  kubeflowStatus,
  type ReplicaSpecs,
  replicaSpecProblems,
  settleKubeflow,
  tensorflowDeciders,
} from './kubeflow.ts';

const TYPES = ['Chief', 'Master', 'Worker', 'PS', 'Evaluator'];
const CONTAINER = 'tensorflow';

interface Spec extends KubeflowSpec {
  tfReplicaSpecs: ReplicaSpecs;
  successPolicy?: string;
}

const specOf = (main: KubeObject): Spec => main.spec as Spec;

function build(context: JobContext, name: string): JobObjects {
  const spec: Spec = { tfReplicaSpecs: buildReplicaSpecs(context, TYPES, CONTAINER) };
  return { main: { apiVersion: tfjob.apiVersion, kind: tfjob.kind, metadata: { name }, spec }, companions: [] };
}

function settle({ main }: JobObjects): void {
  const spec = specOf(main);
  settleKubeflow(spec, spec.tfReplicaSpecs);
  // Without a chief, the default calls the job a success when worker 0 ends.
  spec.successPolicy = 'AllWorkers';
}

export const tfjob: Kind = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'TFJob',
  addons: ['training-operator'],
  build,
  problems: ({ main }) =>
    replicaSpecProblems(specOf(main).tfReplicaSpecs, {
      types: TYPES,
      single: ['Chief', 'Master'],
      container: CONTAINER,
      anyCase: true,
    }),
  settle,
  groups: ({ main }) => kubeflowGroups(specOf(main).tfReplicaSpecs, CONTAINER),
  deciders: (job) => tensorflowDeciders(job),
  status: kubeflowStatus,
  ...kubeflowReaders,
};
