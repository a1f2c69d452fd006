// After kubernetes-sigs/jobset v0.12.0 (pkg/controllers, pkg/webhooks) and kubeflow/trainer v2.3.0 (pkg/runtime).
import { appendEnv, becoming, headless, holds, range } from './parts.ts';

const LABEL = 'jobset.sigs.k8s.io';

async function reconcileJobSet(set, cluster) {
  if (holds(set, 'Completed') || holds(set, 'Failed')) {
    for (const job of await cluster.owned('batch/v1', 'Job')) if (job.status.active) await cluster.remove(job);
    return undefined;
  }
  const { name } = set.metadata;
  await headless(cluster, name, { [`${LABEL}/jobset-name`]: name }, { publishNotReadyAddresses: true });
  const jobs = {};
  for (const { name: role, replicas = 1, template, dependsOn = [] } of set.spec.replicatedJobs) {
    jobs[role] = [];
    const reached = ({ name: other, status }) =>
      jobs[other].length > 0 &&
      jobs[other].every((job) => holds(job, 'Complete') || (status === 'Ready' && job.status.ready));
    for (const index of dependsOn.every(reached) ? range(replicas) : []) {
      const labels = {
        [`${LABEL}/jobset-name`]: name,
        [`${LABEL}/replicatedjob-name`]: role,
        [`${LABEL}/job-index`]: `${index}`,
      };
      const spec = { completionMode: 'Indexed', ...structuredClone(template.spec) };
      spec.template.metadata = { ...spec.template.metadata, labels: { ...spec.template.metadata?.labels, ...labels } };
      spec.template.spec = { restartPolicy: 'OnFailure', ...spec.template.spec, subdomain: name };
      jobs[role].push(await cluster.ensure('batch/v1', 'Job', { name: `${name}-${role}-${index}`, labels }, { spec }));
    }
  }
  if (
    Object.values(jobs)
      .flat()
      .some((job) => holds(job, 'Failed'))
  )
    return becoming(set, 'Failed', 'a Job failed');
  const targets = set.spec.successPolicy?.targetReplicatedJobs ?? Object.keys(jobs);
  if (targets.every((role) => jobs[role].length > 0 && jobs[role].every((job) => holds(job, 'Complete'))))
    return becoming(set, 'Completed');
  const counts = { active: 0, failed: 0, succeeded: 0, suspended: 0 };
  const ready = (own) => own.filter((job) => job.status.ready === job.spec.parallelism).length;
  return {
    replicatedJobsStatus: Object.entries(jobs).map(([role, own]) => ({ name: role, ...counts, ready: ready(own) })),
  };
}

export const jobSet = { apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', reconcile: reconcileJobSet };

async function reconcileTrainJob(job, cluster) {
  const { name } = job.metadata;
  const { runtimeRef, trainer } = job.spec;
  const runtime = await cluster.get({ apiVersion: job.apiVersion, kind: runtimeRef.kind, name: runtimeRef.name });
  if (!runtime) return undefined;
  const { spec } = runtime.spec.template;
  const node = spec.replicatedJobs.find(
    ({ template }) => template.metadata.labels['trainer.kubeflow.org/trainjob-ancestor-step'] === 'trainer',
  );
  Object.assign(node.template.spec, { parallelism: trainer.numNodes, completions: trainer.numNodes });
  const container = node.template.spec.template.spec.containers.find((each) => each.name === 'node');
  appendEnv([container], {
    PET_NNODES: trainer.numNodes,
    PET_NPROC_PER_NODE: trainer.numProcPerNode ?? 1,
    PET_MASTER_ADDR: `${name}-node-0-0.${name}`,
    PET_MASTER_PORT: 29500,
  });
  const fieldPath = "metadata.annotations['batch.kubernetes.io/job-completion-index']";
  container.env.push({ name: 'PET_NODE_RANK', valueFrom: { fieldRef: { fieldPath } } });
  const set = await cluster.ensure(jobSet.apiVersion, jobSet.kind, { name }, { spec });
  if (holds(set, 'Completed')) return becoming(job, 'Complete');
  if (holds(set, 'Failed')) return becoming(job, 'Failed', 'a Job failed');
  return set.status && { jobsStatus: set.status.replicatedJobsStatus };
}

export const trainJob = { apiVersion: 'trainer.kubeflow.org/v1alpha1', kind: 'TrainJob', reconcile: reconcileTrainJob };
