import { EC2Client, type InstanceTypeInfo, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import { PricingClient, paginateGetProducts } from '@aws-sdk/client-pricing';
import { instanceType } from '../../../plan/catalogue.ts';
import type { InstanceType, Price } from '../../../plan/plan.ts';
import { timestamp } from '../../../runtime/clock.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { type Checklist, type Finding, refuse } from './checklist.ts';

/** The Price List API has endpoints in only a few regions, and each answers for all. */
const PRICING_REGION = 'us-east-1';

interface Product {
  terms?: { OnDemand?: Record<string, { priceDimensions: Record<string, { pricePerUnit: { USD?: string } }> }> };
}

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

async function checkPrice(world: World, name: string): Promise<Finding<Price>> {
  const regionCode = deploymentOf(world).region;
  const terms = {
    instanceType: name,
    regionCode,
    operatingSystem: 'Linux',
    tenancy: 'Shared',
    preInstalledSw: 'NA',
    capacitystatus: 'Used',
  };
  const pages = paginateGetProducts(
    { client: world.aws(PricingClient, { region: PRICING_REGION }) },
    {
      ServiceCode: 'AmazonEC2',
      Filters: Object.entries(terms).map(([Field, Value]) => ({ Type: 'TERM_MATCH', Field, Value })),
    },
  );
  const prices = (await everyPage(pages, (page) => page.PriceList))
    .flatMap((text) => Object.values((JSON.parse(String(text)) as Product).terms?.OnDemand ?? {}))
    .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
    .map(({ pricePerUnit }) => Number(pricePerUnit.USD ?? 0));
  // A type's Capacity Blocks are listed beside it, at a price of 0.
  const usdPerHour = Math.max(0, ...prices);
  if (!(usdPerHour > 0)) return { detail: `AWS lists no on-demand price in ${regionCode}` };
  const date = timestamp(world.clock).slice(0, 10);
  return { detail: `${usdPerHour} USD an hour on demand`, value: { usdPerHour, date, source: 'live' } };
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
