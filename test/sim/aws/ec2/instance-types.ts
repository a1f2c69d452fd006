import { awsError, notImplemented } from '../errors.ts';
import { filterBy, page } from '../requests.ts';
import { zonesOf } from './network.ts';

// name, vCPUs, GiB, accelerator, how many, network cards, EFA interfaces, instance storage GB, USD an hour
const ROWS = [
  ['p4d.24xlarge', 96, 1152, 'A100', 8, 4, 4, 8000, 21.96],
  ['p4de.24xlarge', 96, 1152, 'A100', 8, 4, 4, 8000, 27.45],
  ['p5.48xlarge', 192, 2048, 'H100', 8, 32, 32, 30400, 55.04],
  ['p5en.48xlarge', 192, 2048, 'H200', 8, 16, 16, 30400, 63.3],
  ['p6-b200.48xlarge', 192, 2048, 'B200', 8, 8, 8, 30400, 113.93],
  ['p6-b300.48xlarge', 192, 4096, 'B300', 8, 17, 16, 30400, 142.42],
  ['g4dn.xlarge', 4, 16, 'T4', 1, 1, 0, 125, 0.526],
  ['g5.xlarge', 4, 16, 'A10G', 1, 1, 0, 250, 1.006],
  ['g5.2xlarge', 8, 32, 'A10G', 1, 1, 0, 450, 1.212],
  ['g5.12xlarge', 48, 192, 'A10G', 4, 1, 1, 3800, 5.672],
  ['g5.48xlarge', 192, 768, 'A10G', 8, 1, 1, 7600, 16.288],
  ['g5g.xlarge', 4, 8, 'T4g', 1, 1, 0, 0, 0.42],
  ['g6.xlarge', 4, 16, 'L4', 1, 1, 0, 250, 0.805],
  ['g6.2xlarge', 8, 32, 'L4', 1, 1, 0, 450, 0.978],
  ['g6.12xlarge', 48, 192, 'L4', 4, 1, 1, 3760, 4.602],
  ['g6.48xlarge', 192, 768, 'L4', 8, 1, 1, 7520, 13.35],
  ['g6e.xlarge', 4, 32, 'L40S', 1, 1, 0, 250, 1.861],
  ['g6e.12xlarge', 48, 384, 'L40S', 4, 1, 1, 3800, 10.493],
  ['trn1.2xlarge', 8, 32, 'Trainium', 1, 1, 0, 474, 1.344],
  ['trn1.32xlarge', 128, 512, 'Trainium', 16, 8, 8, 7600, 21.5],
  ['inf2.xlarge', 4, 16, 'Inferentia2', 1, 1, 0, 0, 0.758],
  ['c5n.18xlarge', 72, 192, '', 0, 1, 1, 0, 3.888],
  ['c7g.16xlarge', 64, 128, '', 0, 1, 1, 0, 2.32],
  ['c7gn.16xlarge', 64, 128, '', 0, 1, 1, 0, 3.994],
  ['t3.medium', 2, 4, '', 0, 1, 0, 0, 0.0416],
  ['t3.large', 2, 8, '', 0, 1, 0, 0, 0.0832],
];
// family, GiB for each vCPU, USD an hour for each vCPU
const PLAIN_FAMILIES = [
  ['m5', 4, 0.048],
  ['m6i', 4, 0.048],
  ['m6a', 4, 0.0432],
  ['m7i', 4, 0.0504],
  ['m7g', 4, 0.0408],
  ['c6i', 2, 0.0425],
  ['c7i', 2, 0.044625],
  ['c7g', 2, 0.03625],
];
const PLAIN_SIZES = Object.entries({ large: 2, xlarge: 4, '2xlarge': 8, '4xlarge': 16, '8xlarge': 32 });

export function typeFromRow([name, vcpus, gib, model, count, cards, efas, storageGB, usdPerHour]) {
  const accelerator = count ? { kind: /^(trn|inf)/.test(name) ? 'neuron' : 'nvidia', model, count } : undefined;
  const arch = /^[a-z]+\dg/.test(name) ? 'arm64' : 'x86_64';
  return { name, arch, vcpus, memoryMiB: gib * 1024, accelerator, cards, efas, storageGB, usdPerHour };
}

const plainRows = PLAIN_FAMILIES.flatMap(([family, gib, usd]) =>
  PLAIN_SIZES.map(([size, vcpus]) => [`${family}.${size}`, vcpus, vcpus * gib, '', 0, 1, 0, 0, vcpus * usd]),
);
const TYPES = new Map([...ROWS, ...plainRows].map((row) => [row[0], typeFromRow(row)]));

export const typeOf = (aws, name) => aws.extraTypes.get(name) ?? TYPES.get(name);
export const priceOf = (aws, name) => (aws.prices.has(name) ? aws.prices.get(name) : typeOf(aws, name)?.usdPerHour);
export const isOffered = (aws, name, zone) => aws.offerings.get(name)?.includes(zone) ?? true;
/** Where a type has more cards than EFAs, it is the first card that has none. */
export const cardHasEfa = (type, card) => type.efas > 0 && card >= type.cards - type.efas;
const allTypes = (aws) => [...new Map([...TYPES, ...aws.extraTypes]).values()];

function view(type) {
  const { kind, model: Name, count: Count } = type.accelerator ?? {};
  return {
    InstanceType: type.name,
    SupportedUsageClasses: ['on-demand', 'spot', ...(/^(p|trn1\.32)/.test(type.name) ? ['capacity-block'] : [])],
    ProcessorInfo: { SupportedArchitectures: [type.arch] },
    VCpuInfo: { DefaultVCpus: type.vcpus },
    MemoryInfo: { SizeInMiB: type.memoryMiB },
    InstanceStorageSupported: type.storageGB > 0,
    InstanceStorageInfo: type.storageGB ? { TotalSizeInGB: type.storageGB } : undefined,
    GpuInfo: kind === 'nvidia' ? { Gpus: [{ Name, Count, Manufacturer: 'NVIDIA' }] } : undefined,
    NeuronInfo: kind === 'neuron' ? { NeuronDevices: [{ Name, Count, CoreInfo: { Count: 2 } }] } : undefined,
    PlacementGroupInfo: {
      SupportedStrategies: [...(/^t\d/.test(type.name) ? [] : ['cluster']), 'partition', 'spread'],
    },
    NetworkInfo: {
      MaximumNetworkCards: type.cards,
      DefaultNetworkCardIndex: 0,
      NetworkCards: Array.from({ length: type.cards }, (_, NetworkCardIndex) => ({ NetworkCardIndex })),
      EfaSupported: type.efas > 0,
      EfaInfo: type.efas ? { MaximumEfaInterfaces: type.efas } : undefined,
    },
  };
}

export const operations = {
  DescribeInstanceTypes(aws, { InstanceTypes, Filters, NextToken, MaxResults }) {
    const unknown = InstanceTypes?.filter((name) => !typeOf(aws, name));
    if (unknown?.length) {
      throw awsError(
        'InvalidInstanceType',
        `The following supplied instance types do not exist: [${unknown.join(', ')}]`,
      );
    }
    const types = InstanceTypes?.length ? InstanceTypes.map((name) => typeOf(aws, name)) : allTypes(aws);
    const test = filterBy(aws, Filters, { 'instance-type': (type) => type.name }, 'instance types');
    const [found, next] = page(aws, types.filter(test), NextToken, MaxResults);
    return { InstanceTypes: found.map(view), NextToken: next };
  },

  DescribeInstanceTypeOfferings(aws, { LocationType = 'region', Filters = [], NextToken, MaxResults }) {
    const locate = {
      region: () => aws.region,
      'availability-zone': (zone) => zone.name,
      'availability-zone-id': (zone) => zone.id,
    }[LocationType];
    if (!locate) throw notImplemented(aws, `offerings by ${LocationType}`);
    const fields = { 'instance-type': (found) => found.InstanceType, location: (found) => found.Location };
    const zones = zonesOf(aws);
    const offerings = allTypes(aws).flatMap(({ name }) =>
      [...new Set(zones.filter((zone) => isOffered(aws, name, zone.name)).map(locate))].map((Location) => ({
        InstanceType: name,
        LocationType,
        Location,
      })),
    );
    const [found, next] = page(
      aws,
      offerings.filter(filterBy(aws, Filters, fields, 'offerings')),
      NextToken,
      MaxResults,
    );
    return { InstanceTypeOfferings: found, NextToken: next };
  },
};
