import { ACCELERATOR_LABEL } from '../jobs/placement.ts';
import { setEnv } from '../jobs/text.ts';
import type { BuiltinAddon } from './addon.ts';
import { templatesOf, withContainers } from './containers.ts';
import { onNodes } from './device-plugin.ts';

/** Only the plugin: EKS's GPU AMI has the driver, and the GPU Operator would look for a driver image that is absent. */
export const nvidiaDevicePlugin: BuiltinAddon = {
  version: '0.20.0',
  download: {
    repository: 'NVIDIA/k8s-device-plugin',
    commit: '1b826acc6af3079d8923bac395c3124b8861a9a6',
    files: {
      'deployments/static/nvidia-device-plugin.yml': '325835e0b0d9263ae673e41d878f849e880642142e9f9b15d1a3400da6a2260d',
    },
  },
  objects(downloaded) {
    for (const { spec } of templatesOf(downloaded)) Object.assign(spec, onNodes(ACCELERATOR_LABEL, 'nvidia'));
    // Otherwise it may hand every InfiniBand device, EFA's included, to each pod that has a GPU.
    return withContainers(downloaded, (container) => setEnv(container, [{ name: 'MOFED_ENABLED', value: 'false' }]));
  },
};
