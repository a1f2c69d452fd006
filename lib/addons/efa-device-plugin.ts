import { EFA_LABEL } from '../jobs/placement.ts';
import type { BuiltinAddon } from './addon.ts';
import { devicePlugin, onNodes } from './device-plugin.ts';

const VERSION = '0.5.20';

/** The image, privileges and folders are those of AWS's chart aws-efa-k8s-device-plugin v0.5.30. */
export const efaDevicePlugin: BuiltinAddon = {
  version: VERSION,
  objects: () => [
    devicePlugin(
      {
        name: 'aws-efa-k8s-device-plugin',
        image: `602401143452.dkr.ecr.us-west-2.amazonaws.com/eks/aws-efa-k8s-device-plugin:v${VERSION}`,
        securityContext: { privileged: true, runAsUser: 0 },
        resources: { requests: { cpu: '10m', memory: '20Mi' } },
      },
      { ...onNodes(EFA_LABEL, 'true'), hostNetwork: true, automountServiceAccountToken: false },
      [{ path: '/dev/infiniband' }, { path: '/opt/aws/neuron', type: 'DirectoryOrCreate' }],
    ),
  ],
};
