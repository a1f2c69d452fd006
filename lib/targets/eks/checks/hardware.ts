import { EC2Client, type InstanceTypeInfo, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import { instanceType } from '../../../plan/catalogue.ts';
import type { InstanceType } from '../../../plan/plan.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { type Checklist, type Finding, refuse } from './checklist.ts';
import { checkPrice } from './prices.ts';

function acceleratorOf({ GpuInfo, NeuronInfo }: InstanceTypeInfo): InstanceType['accelerator'] {
  const gpu = GpuInfo?.Gpus?.find(({ Manufacturer }) => Manufacturer === 'NVIDIA');
  const neuron = NeuronInfo?.NeuronDevices?.[0];
  // A share of a GPU is listed with a count of 0, and offered as one device.
  if (gpu) return { kind: 'nvidia', model: gpu.Name ?? '', count: gpu.Count || 1 };
  return neuron && { kind: 'neuron', model: neuron.Name ?? '', count: neuron.Count ?? 1 };
}

function hardwareOf(info: InstanceTypeInfo): InstanceType {
  return {
    name: info.InstanceType ?? '',
    arch: info.ProcessorInfo?.SupportedArchitectures?.includes('arm64') ? 'arm64' : 'x86_64',
    vcpus: info.VCpuInfo?.DefaultVCpus ?? 0,
    memoryMiB: info.MemoryInfo?.SizeInMiB ?? 0,
    accelerator: acceleratorOf(info),
    networkCards: info.NetworkInfo?.MaximumNetworkCards ?? 1,
    efaInterfaces: info.NetworkInfo?.EfaInfo?.MaximumEfaInterfaces ?? 0,
    instanceStorageGB: info.InstanceStorageInfo?.TotalSizeInGB ?? 0,
  };
}

async function checkType(world: World, name: string): Promise<Finding<InstanceType>> {
  const Filters = [{ Name: 'instance-type', Values: [name] }];
  const pages = paginateDescribeInstanceTypes({ client: world.aws(EC2Client) }, { Filters });
  const [info] = await everyPage(pages, (page) => page.InstanceTypes);
  if (!info) refuse(`${deploymentOf(world).region} has no instance type ${name}`);
  const value = hardwareOf(info);
  const devices = value.accelerator ? `, ${value.accelerator.count} x ${value.accelerator.model}` : '';
  return { detail: `${value.vcpus} vCPUs, ${value.memoryMiB} MiB${devices}`, value };
}

/** An instance type as AWS describes and prices it today, with the catalogue standing in for what it cannot say. */
export async function liveHardware(world: World, list: Checklist, name: string): Promise<InstanceType | undefined> {
  const [facts, price] = await Promise.all([
    list.run(`instance type ${name}`, () => checkType(world, name)),
    list.run(`price of ${name}`, () => checkPrice(world, name)),
  ]);
  const hardware = instanceType(name, facts && [facts]);
  return hardware && { ...hardware, price: price ?? hardware.price };
}
