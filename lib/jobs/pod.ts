import type { V1Container, V1EnvVar, V1PodSpec, V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import type { JobContext } from './context.ts';
import { MAIN_CONTAINER, type PodTemplate } from './kind.ts';
import { claimName, pullSecretName, secretKey, secretName, serviceAccountName } from './names.ts';
import { addAnnotations } from './objects.ts';
import { place } from './placement.ts';
import { defaultEnv, literalEnv, setEnv } from './text.ts';

/** What every pod of a trial gets, whoever wrote it: its nodes, and the credentials for its image. */
export function admitPod({ plan, runId, placement }: JobContext, pod: V1PodSpec): void {
  // On eks the pool decides the type, which a matrix may have changed from the one that the manifest names.
  if (plan.target === 'eks') delete pod.nodeSelector?.['node.kubernetes.io/instance-type'];
  place(pod, placement);
  if (plan.registries.length > 0) {
    pod.imagePullSecrets = [...(pod.imagePullSecrets ?? []), { name: pullSecretName(runId) }];
  }
}

/** Gives a pod that runs the user's work its secrets, shared memory and storage. */
export function equipPod(context: JobContext, template: PodTemplate, container: V1Container): void {
  const { plan, runId } = context;
  const pod = template.spec;
  admitPod(context, pod);
  addAnnotations(template, { [MAIN_CONTAINER]: container.name });
  if (plan.target === 'eks') pod.serviceAccountName ??= serviceAccountName(runId);
  if (context.outputUrl) defaultEnv(container, literalEnv({ EKSBENCH_S3_OUTPUT: context.outputUrl }));
  setEnv(container, secretEnv(context));
  // The runtime's default of 64 MiB is too small for NCCL and for data loaders.
  mount(pod, container, { name: 'eksbench-shm', emptyDir: { medium: 'Memory' } }, { mountPath: '/dev/shm' });
  mountStorage(context, pod, container);
}

export function secretEnv({ plan, case: trialCase, runId }: JobContext): V1EnvVar[] {
  return plan.secrets
    .filter(({ name }) => trialCase.secrets.includes(name))
    .flatMap((secret) =>
      Object.keys(secret.variables).map((name) => ({
        name,
        valueFrom: { secretKeyRef: { name: secretName(runId), key: secretKey(secret.name, name) } },
      })),
    );
}

function mountStorage({ plan, case: trialCase, runId }: JobContext, pod: V1PodSpec, container: V1Container): void {
  const storage = plan.storage.find(({ name }) => name === trialCase.storage);
  if (!storage) return;
  const { mountPath } = storage;
  defaultEnv(container, literalEnv({ EKSBENCH_DATA: mountPath }));
  // Only a copy that the run made may be written to.
  const copy = (storage.type === 'fsx' || storage.type === 'efs') && !storage.existing;
  const source =
    storage.type === 'folder'
      ? { hostPath: { path: storage.path, type: 'Directory' } }
      : { persistentVolumeClaim: { claimName: claimName(runId, storage) } };
  // The config's storage takes the place of what a manifest mounts there, which may belong to another cluster.
  const replaced = container.volumeMounts?.find((entry) => entry.mountPath === mountPath);
  container.volumeMounts = container.volumeMounts?.filter((entry) => entry !== replaced);
  const mounts = [...pod.containers, ...(pod.initContainers ?? [])].flatMap(({ volumeMounts = [] }) => volumeMounts);
  if (replaced && !mounts.some(({ name }) => name === replaced.name)) {
    pod.volumes = pod.volumes?.filter(({ name }) => name !== replaced.name);
  }
  mount(pod, container, { name: 'eksbench-data', ...source }, { mountPath, ...(!copy && { readOnly: true }) });
}

/** Leaves a path alone if the container already mounts something there. */
function mount(pod: V1PodSpec, container: V1Container, volume: V1Volume, at: Omit<V1VolumeMount, 'name'>): void {
  if (container.volumeMounts?.some(({ mountPath }) => mountPath === at.mountPath)) return;
  pod.volumes = [...(pod.volumes ?? []), volume];
  container.volumeMounts = [...(container.volumeMounts ?? []), { name: volume.name, ...at }];
}
