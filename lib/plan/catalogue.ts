import type { InstanceType, Price } from './plan.ts';
import type { Disk } from './prices.ts';

/*
 * Enough to plan offline; the preflight replaces it with live data. Hardware is from EC2's DescribeInstanceTypes as
 * recorded in moto 5.1. Prices are on demand for Linux in us-east-1, from the Price List API as recorded by
 * aws/karpenter-provider-aws on PRICE_DATE.
 */
export const PRICE_DATE = '2026-07-20';

type Row = [
  vcpus: number,
  memoryGiB: number,
  maxPods: number,
  networkCards: number,
  efaInterfaces: number,
  instanceStorageGB: number,
  usdPerHour: number | null,
  accelerators?: number,
  model?: string,
];

const ROWS: Record<string, Row> = {
  'p3.2xlarge': [8, 61, 58, 1, 0, 0, 3.06, 1, 'V100'],
  'p3.8xlarge': [32, 244, 234, 1, 0, 0, 12.24, 4, 'V100'],
  'p3.16xlarge': [64, 488, 234, 1, 0, 0, 24.48, 8, 'V100'],
  'p3dn.24xlarge': [96, 768, 250, 1, 1, 1800, 31.212, 8, 'V100'],
  'p4d.24xlarge': [96, 1152, 250, 4, 4, 8000, 21.957642, 8, 'A100'],
  'p4de.24xlarge': [96, 1152, 250, 4, 4, 8000, 27.44705, 8, 'A100'],
  'p5.4xlarge': [16, 256, 110, 1, 1, 3800, 6.88, 1, 'H100'],
  'p5.48xlarge': [192, 2048, 100, 32, 32, 30400, 55.04, 8, 'H100'],
  'p5e.48xlarge': [192, 2048, 100, 32, 32, 30400, null, 8, 'H200'],
  'p5en.48xlarge': [192, 2048, 198, 16, 16, 30400, 63.296, 8, 'H200'],
  'p6-b200.48xlarge': [192, 2048, 198, 8, 8, 30400, 113.9328, 8, 'B200'],
  'p6-b300.48xlarge': [192, 4096, 198, 17, 16, 30400, 142.416, 8, 'B300'],
  'g4dn.xlarge': [4, 16, 29, 1, 0, 125, 0.526, 1, 'T4'],
  'g4dn.2xlarge': [8, 32, 29, 1, 0, 225, 0.752, 1, 'T4'],
  'g4dn.4xlarge': [16, 64, 29, 1, 0, 225, 1.204, 1, 'T4'],
  'g4dn.8xlarge': [32, 128, 58, 1, 1, 900, 2.176, 1, 'T4'],
  'g4dn.12xlarge': [48, 192, 234, 1, 1, 900, 3.912, 4, 'T4'],
  'g5.xlarge': [4, 16, 58, 1, 0, 250, 1.006, 1, 'A10G'],
  'g5.2xlarge': [8, 32, 58, 1, 0, 450, 1.212, 1, 'A10G'],
  'g5.4xlarge': [16, 64, 110, 1, 0, 600, 1.624, 1, 'A10G'],
  'g5.8xlarge': [32, 128, 234, 1, 1, 900, 2.448, 1, 'A10G'],
  'g5.12xlarge': [48, 192, 250, 1, 1, 3800, 5.672, 4, 'A10G'],
  'g5.24xlarge': [96, 384, 250, 1, 1, 3800, 8.144, 4, 'A10G'],
  'g5.48xlarge': [192, 768, 250, 1, 1, 7600, 16.288, 8, 'A10G'],
  'g5g.xlarge': [4, 8, 58, 1, 0, 0, 0.42, 1, 'T4g'],
  'g5g.2xlarge': [8, 16, 58, 1, 0, 0, 0.556, 1, 'T4g'],
  'g5g.16xlarge': [64, 128, 250, 1, 0, 0, 2.744, 2, 'T4g'],
  'g6.xlarge': [4, 16, 58, 1, 0, 250, 0.8048, 1, 'L4'],
  'g6.2xlarge': [8, 32, 58, 1, 0, 450, 0.9776, 1, 'L4'],
  'g6.4xlarge': [16, 64, 110, 1, 0, 600, 1.3232, 1, 'L4'],
  'g6.8xlarge': [32, 128, 234, 1, 1, 900, 2.0144, 1, 'L4'],
  'g6.12xlarge': [48, 192, 234, 1, 1, 3760, 4.6016, 4, 'L4'],
  'g6.24xlarge': [96, 384, 250, 1, 1, 3760, 6.6752, 4, 'L4'],
  'g6.48xlarge': [192, 768, 250, 1, 1, 7520, 13.3504, 8, 'L4'],
  'g6e.xlarge': [4, 32, 58, 1, 0, 250, 1.861, 1, 'L40S'],
  'g6e.2xlarge': [8, 64, 58, 1, 0, 450, 2.24208, 1, 'L40S'],
  'g6e.4xlarge': [16, 128, 110, 1, 0, 600, 3.00424, 1, 'L40S'],
  'g6e.8xlarge': [32, 256, 234, 1, 1, 900, 4.52856, 1, 'L40S'],
  'g6e.12xlarge': [48, 384, 250, 1, 1, 3800, 10.49264, 4, 'L40S'],
  'g6e.24xlarge': [96, 768, 250, 2, 2, 3800, 15.06559, 4, 'L40S'],
  'g6e.48xlarge': [192, 1536, 250, 4, 4, 7600, 30.13118, 8, 'L40S'],
  'g7e.2xlarge': [8, 64, 110, 1, 0, 1900, 3.36312, 1, 'RTX PRO Server 6000'],
  'g7e.12xlarge': [48, 512, 250, 1, 1, 3800, 8.28608, 2, 'RTX PRO Server 6000'],
  'g7e.48xlarge': [192, 2048, 250, 4, 4, 15200, 33.14432, 8, 'RTX PRO Server 6000'],
  'trn1.2xlarge': [8, 32, 58, 1, 0, 474, 1.34375, 1, 'Trainium'],
  'trn1.32xlarge': [128, 512, 247, 8, 8, 7600, 21.5, 16, 'Trainium'],
  'trn1n.32xlarge': [128, 512, 247, 16, 16, 7600, 24.78, 16, 'Trainium'],
  'trn2.48xlarge': [192, 2048, 100, 16, 16, 7600, null, 16, 'Trainium2'],
  'inf2.xlarge': [4, 16, 58, 1, 0, 0, 0.7582, 1, 'Inferentia2'],
  'inf2.8xlarge': [32, 128, 234, 1, 0, 0, 1.96786, 1, 'Inferentia2'],
  'inf2.48xlarge': [192, 768, 250, 1, 0, 0, 12.98127, 12, 'Inferentia2'],
  'c5.xlarge': [4, 8, 58, 1, 0, 0, 0.17],
  'c5.2xlarge': [8, 16, 58, 1, 0, 0, 0.34],
  'c5.4xlarge': [16, 32, 110, 1, 0, 0, 0.68],
  'c5n.18xlarge': [72, 192, 250, 1, 1, 0, 3.888],
  'c6i.xlarge': [4, 8, 58, 1, 0, 0, 0.17],
  'c6i.2xlarge': [8, 16, 58, 1, 0, 0, 0.34],
  'c6i.4xlarge': [16, 32, 110, 1, 0, 0, 0.68],
  'c7i.large': [2, 4, 29, 1, 0, 0, 0.08925],
  'c7i.xlarge': [4, 8, 58, 1, 0, 0, 0.1785],
  'c7i.2xlarge': [8, 16, 58, 1, 0, 0, 0.357],
  'c7i.4xlarge': [16, 32, 110, 1, 0, 0, 0.714],
  'c7i.8xlarge': [32, 64, 234, 1, 0, 0, 1.428],
  'c7i.16xlarge': [64, 128, 250, 1, 0, 0, 2.856],
  'c7i.48xlarge': [192, 384, 250, 1, 1, 0, 8.568],
  'c7g.large': [2, 4, 29, 1, 0, 0, 0.0725],
  'c7g.xlarge': [4, 8, 58, 1, 0, 0, 0.145],
  'c7g.2xlarge': [8, 16, 58, 1, 0, 0, 0.29],
  'c7g.4xlarge': [16, 32, 110, 1, 0, 0, 0.58],
  'c7g.16xlarge': [64, 128, 250, 1, 1, 0, 2.32],
  'c7gn.16xlarge': [64, 128, 250, 1, 1, 0, 3.9936],
  'm5.large': [2, 8, 29, 1, 0, 0, 0.096],
  'm5.xlarge': [4, 16, 58, 1, 0, 0, 0.192],
  'm5.2xlarge': [8, 32, 58, 1, 0, 0, 0.384],
  'm6i.large': [2, 8, 29, 1, 0, 0, 0.096],
  'm6i.xlarge': [4, 16, 58, 1, 0, 0, 0.192],
  'm6i.2xlarge': [8, 32, 58, 1, 0, 0, 0.384],
  'm6i.4xlarge': [16, 64, 110, 1, 0, 0, 0.768],
  'm6i.8xlarge': [32, 128, 234, 1, 0, 0, 1.536],
  'm7i.large': [2, 8, 29, 1, 0, 0, 0.1008],
  'm7i.xlarge': [4, 16, 58, 1, 0, 0, 0.2016],
  'm7i.2xlarge': [8, 32, 58, 1, 0, 0, 0.4032],
  'm7i.4xlarge': [16, 64, 110, 1, 0, 0, 0.8064],
  'm7i.8xlarge': [32, 128, 234, 1, 0, 0, 1.6128],
  'm7g.large': [2, 8, 29, 1, 0, 0, 0.0816],
  'm7g.xlarge': [4, 16, 58, 1, 0, 0, 0.1632],
  'm7g.2xlarge': [8, 32, 58, 1, 0, 0, 0.3264],
  'r7i.2xlarge': [8, 64, 58, 1, 0, 0, 0.5292],
};

const listed = (usdPerHour: number): Price => ({ usdPerHour, date: PRICE_DATE, source: 'catalogue' });

function expand([name, row]: [string, Row]): InstanceType {
  const [vcpus, memoryGiB, maxPods, networkCards, efaInterfaces, instanceStorageGB, usdPerHour, count, model] = row;
  const kind = /^(trn|inf)/.test(name) ? 'neuron' : 'nvidia';
  return {
    name,
    arch: /^[a-z]\dg/.test(name) ? 'arm64' : 'x86_64',
    vcpus,
    memoryMiB: memoryGiB * 1024,
    maxPods,
    ...(count && model && { accelerator: { kind, model, count } }),
    networkCards,
    efaInterfaces,
    instanceStorageGB,
    ...(usdPerHour && { price: listed(usdPerHour) }),
  };
}

export const CATALOGUE: ReadonlyMap<string, InstanceType> = new Map(
  Object.entries(ROWS).map((entry) => [entry[0], expand(entry)]),
);

/** What is known of a type. Live facts win, and the catalogue fills in what they lack. */
export function instanceType(name: string, live: InstanceType[] = []): InstanceType | undefined {
  const known = CATALOGUE.get(name);
  const found = live.find((type) => type.name === name);
  return found ? { ...found, maxPods: found.maxPods ?? known?.maxPods, price: found.price ?? known?.price } : known;
}

export const SYSTEM_NODE = CATALOGUE.get('m6i.xlarge') as InstanceType;

export const SYSTEM_DISK: Disk = { gib: 50, mibPerSecond: 125, iops: 3000 };

/** Fast enough that unpacking a large image is not held up by the disk. */
export const poolDisk = (gib: number): Disk => ({ gib, mibPerSecond: 1000, iops: 4000 });
