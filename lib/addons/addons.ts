import type { BuiltinAddon } from './addon.ts';
import { efaDevicePlugin } from './efa-device-plugin.ts';
import { jobset } from './jobset.ts';
import { mpiOperator } from './mpi-operator.ts';
import { neuronDevicePlugin } from './neuron-device-plugin.ts';
import { nvidiaDevicePlugin } from './nvidia-device-plugin.ts';
import { trainer } from './trainer.ts';
import { trainingOperator } from './training-operator.ts';
import { volcano } from './volcano.ts';

export const ADDONS = {
  'nvidia-device-plugin': nvidiaDevicePlugin,
  'neuron-device-plugin': neuronDevicePlugin,
  'efa-device-plugin': efaDevicePlugin,
  'training-operator': trainingOperator,
  'mpi-operator': mpiOperator,
  jobset,
  trainer,
  volcano,
} satisfies Record<string, BuiltinAddon>;

export function builtinAddon(name: string): BuiltinAddon {
  if (!Object.hasOwn(ADDONS, name)) throw new Error(`${name} is not a built-in add-on`);
  return ADDONS[name as keyof typeof ADDONS];
}
