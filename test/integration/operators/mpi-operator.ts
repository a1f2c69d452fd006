// After kubeflow/mpi-operator v0.8.0: pkg/controller/mpi_job_controller.go.
import { addMount, appendEnv, becoming, cleanUp, headless, holds, podMetadata, range } from './parts.ts';
import { sshKeys } from './ssh.ts';

const LABEL = 'training.kubeflow.org';

async function reconcile(job, cluster) {
  if (holds(job, 'Succeeded') || holds(job, 'Failed')) return cleanUp(job, await cluster.owned('v1', 'Pod'), cluster);
  const { name, namespace } = job.metadata;
  const { mpiReplicaSpecs, slotsPerWorker = 1, launcherCreationPolicy, runPolicy } = job.spec;
  const { Launcher, Worker = { replicas: 0 } } = mpiReplicaSpecs;
  if (runPolicy?.activeDeadlineSeconds < 0) {
    // An invalid job never gets a status.
    const involvedObject = { apiVersion: job.apiVersion, kind: job.kind, name, namespace };
    const message = 'spec.runPolicy.activeDeadlineSeconds: Invalid value: must be greater than or equal to 0';
    await cluster.ensure(
      'v1',
      'Event',
      { name },
      { involvedObject, type: 'Warning', reason: 'ValidationError', message },
    );
    return undefined;
  }
  const mountKeys = await sshKeys(job, cluster);
  const podOf = ({ template, restartPolicy }, role, hostname, labels = {}) => {
    const spec = { ...structuredClone(template.spec), hostname, subdomain: name };
    spec.restartPolicy = restartPolicy ?? (role === 'launcher' ? 'OnFailure' : 'Never');
    appendEnv(spec.containers.slice(0, 1), { K_MPI_JOB_ROLE: role });
    mountKeys(spec, spec.containers.slice(0, 1));
    return {
      spec,
      metadata: podMetadata(template, hostname, {
        [`${LABEL}/job-name`]: name,
        [`${LABEL}/job-role`]: role,
        ...labels,
      }),
    };
  };

  await headless(cluster, name, { [`${LABEL}/job-name`]: name });
  const hostfile = range(Worker.replicas).map(
    (index) => `${name}-worker-${index}.${name}.${namespace}.svc slots=${slotsPerWorker}\n`,
  );
  await cluster.ensure('v1', 'ConfigMap', { name: `${name}-config` }, { data: { hostfile: hostfile.join('') } });
  const workers = [];
  for (const index of range(Worker.replicas)) {
    const { metadata, spec } = podOf(Worker, 'worker', `${name}-worker-${index}`, {
      [`${LABEL}/replica-index`]: `${index}`,
    });
    if (!spec.containers[0].args) spec.containers[0].command ??= ['/usr/sbin/sshd', '-De'];
    spec.dnsConfig = { searches: [`${name}.${namespace}.svc.cluster.local`] };
    workers.push(await cluster.ensure('v1', 'Pod', metadata, { spec }));
  }
  if (workers.some(({ status }) => status.reason === 'Evicted')) return becoming(job, 'Failed', 'workers are evicted');
  const waits = launcherCreationPolicy === 'WaitForWorkersReady' && !holds(job, 'Running');
  if (waits && !workers.every((pod) => holds(pod, 'Ready'))) return becoming(job, 'Created');

  const {
    metadata: { name: launcherName, ...metadata },
    spec,
  } = podOf(Launcher, 'launcher', `${name}-launcher`);
  appendEnv(spec.containers.slice(0, 1), {
    OMPI_MCA_orte_keep_fqdn_hostnames: true,
    OMPI_MCA_orte_default_hostfile: '/etc/mpi/hostfile',
    OMPI_MCA_plm_rsh_args: '-o ConnectionAttempts=10',
    OMPI_MCA_orte_set_default_slots: slotsPerWorker,
    NVIDIA_VISIBLE_DEVICES: '',
    NVIDIA_DRIVER_CAPABILITIES: '',
  });
  addMount(
    spec,
    spec.containers.slice(0, 1),
    { name: 'mpi-job-config', configMap: { name: `${name}-config` } },
    '/etc/mpi',
  );
  const batch = { backoffLimit: runPolicy?.backoffLimit, template: { metadata, spec } };
  const launcher = await cluster.ensure('batch/v1', 'Job', { name: launcherName }, { spec: batch });
  if (holds(launcher, 'Complete')) return becoming(job, 'Succeeded');
  if (holds(launcher, 'Failed')) return becoming(job, 'Failed', 'the launcher failed');
  return launcher.status.ready ? becoming(job, 'Running') : undefined;
}

export const mpiJob = { apiVersion: 'kubeflow.org/v2beta1', kind: 'MPIJob', reconcile };
