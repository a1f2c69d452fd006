import type { KubeObject } from '../jobs/objects.ts';
import { ACCELERATOR_LABEL } from '../jobs/placement.ts';
import type { BuiltinAddon } from './addon.ts';
import { devicePlugin, onNodes, PLUGIN_NAMESPACE } from './device-plugin.ts';

const VERSION = '2.23.30.0';
const NAME = 'neuron-device-plugin';
const RBAC = 'rbac.authorization.k8s.io';

const VERBS = {
  nodes: ['get', 'list', 'watch'],
  'nodes/status': ['patch', 'update'],
  pods: ['get', 'list', 'watch', 'patch', 'update'],
  events: ['create', 'patch'],
};

function access(): KubeObject[] {
  const account = { name: NAME, namespace: PLUGIN_NAMESPACE };
  const rules = Object.entries(VERBS).map(([resource, verbs]) => ({ apiGroups: [''], resources: [resource], verbs }));
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: NAME }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: NAME },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: NAME },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    },
  ];
}

/** The image, permissions and folders are those with which eksctl runs it. */
export const neuronDevicePlugin: BuiltinAddon = {
  version: VERSION,
  objects: () => [
    ...access(),
    devicePlugin(
      {
        name: NAME,
        image: `public.ecr.aws/neuron/${NAME}:${VERSION}`,
        env: [
          { name: 'KUBECONFIG', value: '/etc/kubernetes/kubelet.conf' },
          { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
        ],
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
      },
      { ...onNodes(ACCELERATOR_LABEL, 'neuron'), serviceAccountName: NAME },
      [{ path: '/run' }, { path: '/opt/aws', readOnly: true }],
    ),
  ],
};
