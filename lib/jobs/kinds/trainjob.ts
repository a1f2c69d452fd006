import type { V1Container, V1EnvVar, V1ResourceRequirements } from '@kubernetes/client-node';
import type { JobContext } from '../context.ts';
import {
  conditionStatus,
  type JobObjects,
  type JobStatus,
  type Kind,
  leadFirst,
  type PodGroup,
  type PodTemplate,
  podGroup,
} from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import { setEnv } from '../text.ts';
import { roleTemplate, slotsOf } from '../workload.ts';
import { onlyRole } from './job.ts';
import {
  type JobSetSpec,
  jobSetGroups,
  jobSetProblems,
  jobSetReaders,
  type ReplicatedJob,
  settleJobSet,
  someReady,
} from './jobset.ts';

const API_VERSION = 'trainer.kubeflow.org/v1alpha1';
const ANCESTOR = 'trainer.kubeflow.org/trainjob-ancestor-step';
/** Trainer's name for both the replicated Job and the container that train. */
const NODE = 'node';

/** Trainer's stock runtime, which its installer leaves out. */
const STOCK = { name: 'torch-distributed', image: 'pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime' };

interface Trainer {
  numNodes?: number;
  numProcPerNode?: number;
  image?: string;
  command?: string[];
  args?: string[];
  env?: V1EnvVar[];
  resourcesPerNode?: V1ResourceRequirements;
}

interface Spec {
  runtimeRef: { name: string; kind?: string; apiGroup?: string };
  trainer?: Trainer;
}

interface RuntimeSpec {
  mlPolicy?: { numNodes?: number; torch?: object; mpi?: object };
  template: { spec: JobSetSpec };
}

const specOf = (main: KubeObject): Spec => main.spec as Spec;

/** Reruns can be turned off, and pods labelled and placed, only in a runtime. So each trial has its own. */
function torchRuntime(name: string, template: PodTemplate): KubeObject {
  const node = { name: NODE, template: { metadata: { labels: { [ANCESTOR]: 'trainer' } }, spec: { template } } };
  const spec: RuntimeSpec = { mlPolicy: { torch: {} }, template: { spec: { replicatedJobs: [node] } } };
  return { apiVersion: API_VERSION, kind: 'TrainingRuntime', metadata: { name }, spec };
}

const findRuntime = ({ main, companions }: JobObjects): KubeObject | undefined =>
  companions.find(
    ({ kind, metadata }) => /TrainingRuntime$/.test(kind) && metadata.name === specOf(main).runtimeRef.name,
  );

const runtimeOf = (objects: JobObjects): RuntimeSpec => findRuntime(objects)?.spec as RuntimeSpec;

const trainerJob = (runtime: RuntimeSpec): ReplicatedJob | undefined =>
  runtime.template.spec.replicatedJobs.find(({ template }) => template.metadata?.labels?.[ANCESTOR] === 'trainer');

function build(context: JobContext, name: string): JobObjects {
  const role = onlyRole(context);
  const spec: Spec = { runtimeRef: { name }, trainer: { numNodes: role.replicas, numProcPerNode: slotsOf(role) } };
  return {
    main: { apiVersion: API_VERSION, kind: trainjob.kind, metadata: { name }, spec },
    companions: [torchRuntime(name, roleTemplate(context, role, NODE))],
  };
}

function problems(objects: JobObjects): string[] {
  const { name } = specOf(objects.main).runtimeRef;
  if (!findRuntime(objects)) {
    if (name === STOCK.name) return [];
    return [`the runtime ${name} is not in the file: add it there, since reruns can be turned off only in a runtime`];
  }
  const runtime = runtimeOf(objects);
  if (runtime.mlPolicy?.mpi) return [`the runtime ${name} has an mpi policy: run MPI as an MPIJob`];
  const node = trainerJob(runtime);
  if (!node) return [`the runtime ${name} has no Job labelled ${ANCESTOR}: trainer`];
  return node.template.spec.template.spec.containers.some((container) => container.name === NODE)
    ? jobSetProblems(runtime.template.spec)
    : [`the runtime ${name} needs a container named ${NODE}: Trainer refuses it otherwise`];
}

/** Moves what the TrainJob overrides into the runtime's container, so that one template describes the pods. */
function foldTrainer(trainer: Trainer, container: V1Container): Trainer {
  const { image, command, args, env = [], resourcesPerNode: resources, ...rest } = trainer;
  Object.assign(container, image && { image }, command && { command }, args && { args });
  // Trainer merges them by name, so a TrainJob that sets only CPUs keeps its runtime's GPUs.
  for (const side of ['requests', 'limits'] as const) {
    if (!resources?.[side]) continue;
    container.resources = { ...container.resources, [side]: { ...container.resources?.[side], ...resources[side] } };
  }
  if (resources?.claims) container.resources = { ...container.resources, claims: resources.claims };
  setEnv(container, env);
  // Trainer completes a torchtune command only when the TrainJob has it.
  return command?.[0] === 'tune' ? { ...rest, command, ...(args && { args }) } : rest;
}

function settle(objects: JobObjects): void {
  const spec = specOf(objects.main);
  let object = findRuntime(objects);
  if (!object) {
    object = torchRuntime(objects.main.metadata.name, { spec: { containers: [{ name: NODE, image: STOCK.image }] } });
    objects.companions.push(object);
  }
  object.kind = 'TrainingRuntime';
  spec.runtimeRef = { apiGroup: 'trainer.kubeflow.org', kind: object.kind, name: object.metadata.name };
  const runtime = runtimeOf(objects);
  const node = trainerJob(runtime);
  if (node) {
    const numNodes = spec.trainer?.numNodes ?? runtime.mlPolicy?.numNodes ?? 1;
    const batch = Object.assign(node.template.spec, { parallelism: numNodes, completions: numNodes });
    const { container } = podGroup({ role: NODE, replicas: numNodes, template: batch.template, retried: false }, NODE);
    spec.trainer = foldTrainer({ ...spec.trainer, numNodes }, container);
    node.replicas = 1;
  }
  settleJobSet(runtime.template.spec);
}

function groups(objects: JobObjects): PodGroup[] {
  const runtime = runtimeOf(objects);
  const { name } = objects.main.metadata;
  const all = jobSetGroups(runtime.template.spec);
  const node = all.find(({ role }) => role === trainerJob(runtime)?.name);
  if (!node) return all;
  const peers = node.replicas > 1 ? [`${name}-${node.role}-0-0.${name}`] : undefined;
  return [podGroup({ ...node, role: 'worker', peers }, NODE), ...leadFirst(all.filter((group) => group !== node))];
}

function status(object: KubeObject): JobStatus {
  const jobs = (object.status as { jobsStatus?: [] } | undefined)?.jobsStatus;
  return conditionStatus(object, { failed: ['Failed'], succeeded: ['Complete'] }, someReady(jobs));
}

export const trainjob: Kind = {
  apiVersion: API_VERSION,
  kind: 'TrainJob',
  addons: ['jobset', 'trainer'],
  staged: true,
  build,
  problems,
  settle,
  groups,
  status,
  ...jobSetReaders,
};
