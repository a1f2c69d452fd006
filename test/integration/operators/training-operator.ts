// After kubeflow/trainer v1.9.4: pkg/controller.v1/{common,pytorch,tensorflow}.
import { appendEnv, becoming, cleanUp, headless, holds, inPhase, podMetadata, range } from './parts.ts';

const LABEL = 'training.kubeflow.org';

function operator(kind, field, { defaultPolicy, prepare, succeeded }) {
  async function reconcile(job, cluster) {
    if (holds(job, 'Succeeded') || holds(job, 'Failed')) return cleanUp(job, await cluster.owned('v1', 'Pod'), cluster);
    const specs = Object.entries(job.spec[field]).map(([type, spec]) => ({
      role: type.toLowerCase(),
      replicas: 1,
      ...spec,
    }));
    const byRole = {};
    for (const { role, replicas, template, restartPolicy = defaultPolicy } of specs) {
      byRole[role] = [];
      for (const index of range(replicas)) {
        const name = `${job.metadata.name}-${role}-${index}`;
        const labels = {
          [`${LABEL}/job-name`]: job.metadata.name,
          [`${LABEL}/replica-type`]: role,
          [`${LABEL}/replica-index`]: `${index}`,
        };
        const spec = { ...structuredClone(template.spec), restartPolicy };
        prepare(spec, { job, specs, role, index });
        // A pod that was deleted comes back under its name.
        byRole[role].push(await cluster.ensure('v1', 'Pod', podMetadata(template, name, labels), { spec }));
        await headless(cluster, name, labels);
      }
    }
    const pods = Object.values(byRole).flat();
    const restarts = pods
      .flatMap((pod) => pod.status.containerStatuses ?? [])
      .reduce((sum, each) => sum + each.restartCount, 0);
    if (restarts >= Math.max(job.spec.runPolicy?.backoffLimit ?? Infinity, 1))
      return becoming(job, 'Failed', 'reached the backoff limit');
    if (inPhase(pods, 'Failed').length > 0) return becoming(job, 'Failed', 'a replica failed');
    if (succeeded(byRole, job).every((pod) => pod.status.phase === 'Succeeded')) return becoming(job, 'Succeeded');
    return becoming(job, inPhase(pods, 'Running').length > 0 ? 'Running' : 'Created');
  }
  return { apiVersion: 'kubeflow.org/v1', kind, reconcile };
}

const total = (specs) => specs.reduce((sum, { replicas }) => sum + replicas, 0);

export const pyTorchJob = operator('PyTorchJob', 'pytorchReplicaSpecs', {
  defaultPolicy: 'OnFailure',
  succeeded: ({ master, worker }) => master ?? worker,
  prepare(pod, { job, specs, role, index }) {
    const { nprocPerNode = 'auto' } = job.spec;
    appendEnv(pod.containers, { PYTHONUNBUFFERED: 1, PET_NPROC_PER_NODE: nprocPerNode, PET_NNODES: total(specs) });
    if (!specs.some((each) => each.role === 'master')) return;
    const master = `${job.metadata.name}-master-0`;
    const rank = role === 'worker' ? index + 1 : index;
    appendEnv(pod.containers, {
      ...{ MASTER_ADDR: master, PET_MASTER_ADDR: master, MASTER_PORT: 23456, PET_MASTER_PORT: 23456 },
      ...{ WORLD_SIZE: total(specs) * (Number(nprocPerNode) || 1), RANK: rank, PET_NODE_RANK: rank },
    });
    if (role !== 'worker') return;
    // The operator's Alpine tries each search domain by itself. The lab's nslookup tries none.
    const lookUp = `for try in $(seq 100); do for domain in $(sed -n 's/^search //p' /etc/resolv.conf); do
      nslookup -type=a ${master}.$domain | grep ^Name: && exit 0; done; sleep 2; done; exit 1`;
    pod.initContainers = [
      ...(pod.initContainers ?? []),
      { name: 'init-pytorch', image: pod.containers[0].image, command: ['sh', '-c', lookUp] },
    ];
  },
});

export const tfJob = operator('TFJob', 'tfReplicaSpecs', {
  defaultPolicy: 'Never',
  succeeded: ({ chief, master, worker }, job) =>
    chief ?? master ?? (job.spec.successPolicy === 'AllWorkers' ? worker : worker.slice(0, 1)),
  prepare(pod, { job: { metadata }, specs, role, index }) {
    if (total(specs) === 1) return;
    const addresses = (each) =>
      range(each.replicas).map((at) => `${metadata.name}-${each.role}-${at}.${metadata.namespace}.svc:2222`);
    const cluster = Object.fromEntries(specs.map((each) => [each.role, addresses(each)]));
    const TF_CONFIG = JSON.stringify({ cluster, task: { type: role, index }, environment: 'cloud' });
    appendEnv(
      pod.containers.filter(({ name }) => name === 'tensorflow'),
      { TF_CONFIG },
    );
  },
});
