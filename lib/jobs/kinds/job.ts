import type { V1EnvVar, V1JobSpec, V1JobStatus } from '@kubernetes/client-node';
import type { Role } from '../../plan/plan.ts';
import type { JobContext } from '../context.ts';
import {
  conditionStatus,
  type JobObjects,
  type JobStatus,
  type Kind,
  numberOn,
  type PodGroup,
  type PodTemplate,
  podGroup,
  podReaders,
  RESTART_LIMIT,
} from '../kind.ts';
import type { KubeObject } from '../objects.ts';
import { peerService } from '../peers.ts';
import { RANK_VARIABLES, TORCH_PORT, torchEnv } from '../rendezvous.ts';
import { defaultEnv, literalEnv } from '../text.ts';
import { roleTemplate } from '../workload.ts';

export const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';

export type BatchSpec = V1JobSpec & { template: PodTemplate };

/** Indexed, so that each pod has a place and a log of its own. */
export function settleBatch(spec: BatchSpec): void {
  spec.parallelism ??= 1;
  spec.completions ??= spec.parallelism;
  spec.completionMode = 'Indexed';
  spec.template.spec.restartPolicy ??= 'Never';
  if (spec.backoffLimitPerIndex === undefined) {
    spec.backoffLimit ??= spec.template.spec.restartPolicy === 'Never' ? 0 : RESTART_LIMIT;
  }
  delete spec.ttlSecondsAfterFinished;
}

export const batchProblems = ({ successPolicy }: BatchSpec): string[] =>
  successPolicy
    ? ['a Job has a successPolicy, but a trial waits for all of its pods: remove it, and let every pod exit']
    : [];

export const batchRetries = (spec: BatchSpec): boolean => (spec.backoffLimitPerIndex ?? spec.backoffLimit ?? 0) > 0;

/** The completions of a Job that has more of them than it runs at once. */
export function tasksOf(main: KubeObject): number | undefined {
  const { completions = 1, parallelism = 1 } = main.spec as BatchSpec;
  return completions > parallelism ? completions : undefined;
}

export const indexVariable = (name: string): V1EnvVar => ({
  name,
  valueFrom: { fieldRef: { fieldPath: `metadata.annotations['${COMPLETION_INDEX}']` } },
});

export function onlyRole(context: JobContext): Role {
  const [role] = context.case.job.roles;
  if (!role) throw new Error(`case ${context.case.id} has no role`);
  return role;
}

function build(context: JobContext, name: string): JobObjects {
  const role = onlyRole(context);
  const { tasks } = context.case.job;
  const template = roleTemplate(context, role, 'main');
  const spec = { parallelism: role.replicas, completions: tasks ?? role.replicas, template };
  const main = { apiVersion: job.apiVersion, kind: job.kind, metadata: { name }, spec };
  const { container } = podGroup({ role: role.name, replicas: role.replicas, template, retried: false });
  if (tasks !== undefined) {
    defaultEnv(container, [indexVariable('RANK')]);
    return { main, companions: [] };
  }
  // A pod finds its own hostname in /etc/hosts, so a lone replica needs neither a Service nor DNS.
  const host = role.replicas > 1 ? `${name}-0.${name}` : `${name}-0`;
  defaultEnv(container, [
    ...RANK_VARIABLES.map(indexVariable),
    ...literalEnv(torchEnv(role, role.replicas, { host, port: TORCH_PORT })),
  ]);
  if (role.replicas === 1) return { main, companions: [] };
  template.spec.subdomain = name;
  return { main, companions: [peerService(name, role.name)] };
}

function groups({ main, companions }: JobObjects): PodGroup[] {
  const spec = main.spec as BatchSpec;
  const { template, parallelism = 1, completions = 1 } = spec;
  const replicas = Math.min(parallelism, completions);
  // Waiting for a name that appears only once its pod is ready would never end.
  const published = companions.some(
    ({ kind, metadata, spec: service }) =>
      kind === 'Service' &&
      metadata.name === template.spec.subdomain &&
      (service as { publishNotReadyAddresses?: boolean }).publishNotReadyAddresses,
  );
  const meets = published && replicas > 1 && tasksOf(main) === undefined;
  const peers = meets ? [`${main.metadata.name}-0.${template.spec.subdomain}`] : undefined;
  return [podGroup({ role: 'worker', replicas, template, retried: batchRetries(spec), peers })];
}

function status(object: KubeObject): JobStatus {
  const { ready, succeeded } = (object.status ?? {}) as V1JobStatus;
  const types = { failed: ['FailureTarget', 'Failed'], succeeded: ['SuccessCriteriaMet', 'Complete'] };
  return conditionStatus(object, types, Boolean(ready || succeeded));
}

export const job: Kind = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  addons: [],
  build,
  problems: ({ main }) => batchProblems(main.spec as BatchSpec),
  settle: ({ main }) => settleBatch(main.spec as BatchSpec),
  groups,
  status,
  ...podReaders((pod) => numberOn(pod, COMPLETION_INDEX)),
};
