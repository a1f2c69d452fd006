import type { V1Container, V1HostPathVolumeSource, V1PodSpec } from '@kubernetes/client-node';
import type { KubeObject } from '../jobs/objects.ts';
import { POOL_TOLERATIONS } from '../jobs/placement.ts';

export const PLUGIN_NAMESPACE = 'kube-system';

/**
 * Runs a plugin on exactly the nodes that have its device. Upstream's lists of instance types go stale, a plugin
 * crash-loops where its device is absent, and EFA's tolerates no accelerator's taint.
 */
export const onNodes = (label: string, value: string): Pick<V1PodSpec, 'nodeSelector' | 'tolerations'> => ({
  nodeSelector: { [label]: value },
  tolerations: POOL_TOLERATIONS,
});

/** A DaemonSet that sees the kubelet's plugin sockets and the `folders` of its node, each at the same path. */
export function devicePlugin(
  container: V1Container,
  pod: Omit<V1PodSpec, 'containers'>,
  folders: (V1HostPathVolumeSource & { readOnly?: boolean })[],
): KubeObject {
  const { name } = container;
  const shared = [{ path: '/var/lib/kubelet/device-plugins', readOnly: false }, ...folders];
  const volumes = shared.map(({ readOnly: _, ...hostPath }, at) => ({ name: `host-${at}`, hostPath }));
  const volumeMounts = shared.map(({ path, readOnly }, at) => ({ name: `host-${at}`, mountPath: path, readOnly }));
  const spec = {
    ...pod,
    priorityClassName: 'system-node-critical',
    containers: [{ ...container, volumeMounts }],
    volumes,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace: PLUGIN_NAMESPACE },
    spec: { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec } },
  };
}
