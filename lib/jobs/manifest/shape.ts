import * as z from 'zod';
import type { KindName } from '../../plan/plan.ts';
import type { JobObjects } from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import { parseQuantity } from '../quantity.ts';
import { CONTROLLERS } from './companions.ts';

// Only the fields that eksbench reads or changes. The API server checks the rest, strictly, before a trial starts.

const count = z.int('expected a whole number').min(0).optional();
const words = z.array(z.string('expected a string: put it in quotes'), 'expected a list of strings').optional();
const named = z.array(z.object({ name: z.string() })).optional();
const env = z.array(z.object({ name: z.string(), value: z.string('expected a string: put it in quotes').optional() }));
const quantity = z
  .unknown()
  .refine((value) => parseQuantity(String(value)) !== undefined, 'expected a quantity, such as 2, 500m or 16Gi');
const amounts = z.record(z.string(), quantity).optional();
const resources = z.object({ requests: amounts, limits: amounts }).optional();
const container = z.object({
  name: z.string(),
  command: words,
  args: words,
  env: env.optional(),
  volumeMounts: named,
  resources,
});
const podSpec = z.object({
  containers: z.array(container).min(1),
  initContainers: z.array(container).optional(),
  resources,
  volumes: named,
  imagePullSecrets: named,
  tolerations: z.array(z.object({})).optional(),
});
const marks = z.record(z.string(), z.string()).optional();
const metadata = z.object({ labels: marks, annotations: marks });
const template = z.object({ metadata: metadata.optional(), spec: podSpec });
const batch = z.object({ parallelism: count, completions: count, template });
const replicaSpecs = z.record(z.string(), z.object({ replicas: count, template }));
const jobSet = z.object({
  volumeClaimPolicies: z.array(z.object({})).optional(),
  replicatedJobs: z.array(
    z.object({ name: z.string(), replicas: count, dependsOn: named, template: z.object({ spec: batch }) }),
  ),
});
const policies = z.array(z.object({ events: words, action: z.string() })).optional();
const runPolicy = z.object({ backoffLimit: count }).optional();

const JOBS: Record<KindName, z.ZodType> = {
  job: batch,
  pytorchjob: z.object({ pytorchReplicaSpecs: replicaSpecs, runPolicy, elasticPolicy: z.object({}).optional() }),
  tfjob: z.object({ tfReplicaSpecs: replicaSpecs, runPolicy }),
  mpijob: z.object({ mpiReplicaSpecs: replicaSpecs, runPolicy }),
  jobset: jobSet,
  trainjob: z.object({
    runtimeRef: z.object({ name: z.string() }),
    trainer: container.omit({ name: true }).extend({ numNodes: count, resourcesPerNode: resources }).optional(),
  }),
  volcano: z.object({
    plugins: z.record(z.string(), words).optional(),
    policies,
    tasks: z.array(z.object({ name: z.string().optional(), replicas: count.nonoptional(), policies, template })),
  }),
};

const runtime = z.object({ template: z.object({ spec: jobSet }) });
const COMPANIONS = new Map<string, z.ZodType>([
  ['TrainingRuntime', runtime],
  ['ClusterTrainingRuntime', runtime],
  ['Service', z.object({})],
  ['Pod', podSpec],
  ...CONTROLLERS.map((kind): [string, z.ZodType] => [kind, z.object({ replicas: count, template })]),
]);

function check(object: KubeObject, spec: z.ZodType = z.unknown().optional()): string[] {
  const issues = z.object({ metadata, spec }).safeParse(object).error?.issues ?? [];
  return issues.map(({ path, message }) => `${object.kind} ${path.join('.')}: ${message}`);
}

export function shapeProblems(kind: KindName, { main, companions }: JobObjects): string[] {
  return [...check(main, JOBS[kind]), ...companions.flatMap((object) => check(object, COMPANIONS.get(object.kind)))];
}
