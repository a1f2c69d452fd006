import type { V1ObjectMeta, V1Pod } from '@kubernetes/client-node';
import type { Job } from '../../plan/plan.ts';
import {
  conditionStatus,
  type JobStatus,
  type Kind,
  leadFirst,
  numberOn,
  type PodGroup,
  podGroup,
  podReaders,
} from '../kind.ts';
import { addAnnotations, type KubeObject } from '../objects.ts';
import { type BatchSpec, batchProblems, batchRetries, COMPLETION_INDEX, settleBatch } from './job.ts';

/** A role's pods are numbered across its Jobs, for which each pod must know how many a Job has. */
const PODS_PER_JOB = 'eksbench.dev/pods-per-job';

export interface ReplicatedJob {
  name: string;
  replicas?: number;
  dependsOn?: { name: string; status: string }[];
  template: { metadata?: V1ObjectMeta; spec: BatchSpec };
}

export interface JobSetSpec {
  replicatedJobs: ReplicatedJob[];
  failurePolicy?: { maxRestarts?: number };
  successPolicy?: { operator?: string; targetReplicatedJobs?: string[] };
  ttlSecondsAfterFinished?: number;
  volumeClaimPolicies?: { retentionPolicy?: { whenDeleted?: string } }[];
}

const specOf = (main: KubeObject): JobSetSpec => main.spec as JobSetSpec;

export function settleJobSet(spec: JobSetSpec): void {
  for (const { template } of spec.replicatedJobs) {
    settleBatch(template.spec);
    addAnnotations(template.spec.template, { [PODS_PER_JOB]: String(template.spec.completions) });
  }
  // A retained claim has no owner and none of the run's labels, so its volume would stay, and bill.
  for (const policy of spec.volumeClaimPolicies ?? []) policy.retentionPolicy = { whenDeleted: 'Delete' };
  delete spec.ttlSecondsAfterFinished;
}

export function jobSetGroups(spec: JobSetSpec): PodGroup[] {
  const awaited = spec.replicatedJobs.flatMap(({ dependsOn = [] }) => dependsOn);
  return spec.replicatedJobs.map(({ name, replicas = 1, template: { spec: batch } }) =>
    podGroup({
      role: name,
      replicas: replicas * (batch.completions ?? 1),
      template: batch.template,
      prelude: awaited.some((other) => other.name === name && other.status === 'Complete'),
      retried: batchRetries(batch) || Boolean(spec.failurePolicy?.maxRestarts),
    }),
  );
}

export const jobSetReaders = podReaders(
  (pod: V1Pod) =>
    numberOn(pod, 'jobset.sigs.k8s.io/job-index') * numberOn(pod, PODS_PER_JOB) + numberOn(pod, COMPLETION_INDEX),
);

export const someReady = (jobs: { ready?: number; succeeded?: number }[] = []): boolean =>
  jobs.some(({ ready, succeeded }) => ready || succeeded);

export function jobSetProblems({ replicatedJobs, successPolicy }: JobSetSpec): string[] {
  const found = replicatedJobs.flatMap(({ template }) => batchProblems(template.spec));
  if (successPolicy?.operator === 'Any') {
    found.push(
      'spec.successPolicy.operator is Any, which deletes the other Jobs when one ends: use All with targetReplicatedJobs',
    );
  }
  return found;
}

function deciders(job: Job): string[] {
  const main = job.manifest?.objects.find(({ kind }) => kind === jobset.kind);
  const targets = main && specOf(main).successPolicy?.targetReplicatedJobs;
  return targets?.length ? targets : job.roles.map(({ name }) => name);
}

function status(object: KubeObject): JobStatus {
  const jobs = (object.status as { replicatedJobsStatus?: [] } | undefined)?.replicatedJobsStatus;
  return conditionStatus(object, { failed: ['Failed'], succeeded: ['Completed'] }, someReady(jobs));
}

export const jobset: Kind = {
  apiVersion: 'jobset.x-k8s.io/v1alpha2',
  kind: 'JobSet',
  addons: ['jobset'],
  staged: true,
  problems: ({ main }) => jobSetProblems(specOf(main)),
  settle: ({ main }) => settleJobSet(specOf(main)),
  groups: ({ main }) => leadFirst(jobSetGroups(specOf(main))),
  deciders,
  status,
  ...jobSetReaders,
};
