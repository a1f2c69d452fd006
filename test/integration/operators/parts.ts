export const range = (count) => [...Array(count).keys()];
export const hasEnded = (pod) => ['Succeeded', 'Failed'].includes(pod.status.phase);
export const inPhase = (pods, phase) => pods.filter((pod) => pod.status.phase === phase);
export const holds = (object, type) =>
  object?.status?.conditions?.some((each) => each.type === type && each.status === 'True');

/** A status whose one true condition is `type`, or nothing if the object says so already. */
export function becoming(object, type, message = type, more = {}) {
  if (holds(object, type)) return undefined;
  const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, '');
  return { conditions: [{ type, status: 'True', reason: type, message, lastTransitionTime }], ...more };
}

/** Appended, as the operators do, so that of two entries with one name theirs wins. */
export function appendEnv(containers, env) {
  const entries = Object.entries(env).map(([name, value]) => ({ name, value: String(value) }));
  for (const container of containers) container.env = [...(container.env ?? []), ...entries];
}

export function addMount(pod, containers, volume, mountPath) {
  pod.volumes = [...(pod.volumes ?? []), volume];
  for (const container of containers)
    container.volumeMounts = [...(container.volumeMounts ?? []), { name: volume.name, mountPath }];
}

export const podMetadata = (template, name, labels) => ({
  ...template.metadata,
  name,
  labels: { ...template.metadata?.labels, ...labels },
});

export const headless = (cluster, name, selector, more = {}) =>
  cluster.ensure('v1', 'Service', { name }, { spec: { clusterIP: 'None', selector, ...more } });

/** Kubeflow's clean-pod policy, for a job that has ended. */
export async function cleanUp(job, pods, cluster) {
  const policy = job.spec.runPolicy?.cleanPodPolicy ?? 'None';
  for (const pod of pods) if (policy === 'All' || (policy === 'Running' && !hasEnded(pod))) await cluster.remove(pod);
}
