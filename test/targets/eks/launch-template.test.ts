import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { CATALOGUE, poolDisk } from '../../../lib/plan/catalogue.ts';
import { efaLayout } from '../../../lib/targets/eks/nodes/efa-layout.ts';
import { amiTypeOf, launchTemplateData } from '../../../lib/targets/eks/nodes/launch-template.ts';

const cluster = {
  name: 'bench',
  endpoint: 'https://bench.example',
  certificateAuthority: 'Y2E=',
  serviceCidr: '172.20.0.0/16',
  securityGroupId: 'sg-cluster',
};

function template(type, changes = {}) {
  const hardware = CATALOGUE.get(type);
  const spec = {
    hardware,
    capacity: { type: 'on-demand' },
    disk: poolDisk(200),
    securityGroups: ['sg-efa'],
    tags: { run: 'r' },
    labels: { pool: 'a', efa: 'true' },
    taints: [{ key: 'nvidia.com/gpu', value: 'true', effect: 'NoSchedule' }],
    efa: efaLayout(hardware),
    ...changes,
  };
  return launchTemplateData(spec, cluster);
}

const slots = (data) => data.NetworkInterfaces.map((n) => `${n.NetworkCardIndex}/${n.DeviceIndex} ${n.InterfaceType}`);
const cards = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => `${from + i}/0 efa-only`);

function nodeConfig(data) {
  const text = Buffer.from(data.UserData, 'base64').toString();
  const boundary = /^Content-Type: multipart\/mixed; boundary="(.+)"$/m.exec(text)[1];
  const [, part, end] = text.split(`\n--${boundary}`);
  expect(end).toBe('--\n');
  const [header, body] = part.split('\n\n');
  expect(header.trim()).toBe('Content-Type: application/node.eks.aws');
  return parse(body);
}

describe('the interfaces of the EC2 guide to instances with several network cards', () => {
  it.each([
    ['p4d.24xlarge', ['0/1 efa-only', ...cards(1, 3)], 'AL2023_x86_64_NVIDIA'],
    ['p5.48xlarge', ['0/1 efa-only', ...cards(1, 31)], 'AL2023_x86_64_NVIDIA'],
    ['p5en.48xlarge', ['0/1 efa-only', ...cards(1, 15)], 'AL2023_x86_64_NVIDIA'],
    ['p6-b300.48xlarge', cards(1, 16), 'AL2023_x86_64_NVIDIA'],
    ['g6.12xlarge', ['0/1 efa-only'], 'AL2023_x86_64_NVIDIA'],
    ['trn1.32xlarge', ['0/1 efa-only', ...cards(1, 7)], 'AL2023_x86_64_NEURON'],
    ['c7g.16xlarge', ['0/1 efa-only'], 'AL2023_ARM_64_STANDARD'],
    ['g5g.xlarge', [], 'AL2023_ARM_64_NVIDIA'],
    ['c7i.2xlarge', [], 'AL2023_x86_64_STANDARD'],
  ])('%s', (type, efas, amiType) => {
    const data = template(type);
    expect(slots(data)).toEqual(['0/0 interface', ...efas]);
    expect(amiTypeOf(CATALOGUE.get(type))).toBe(amiType);
    for (const each of data.NetworkInterfaces) {
      expect(each).toMatchObject({ Groups: ['sg-cluster', 'sg-efa'], DeleteOnTermination: true });
      expect(each).not.toHaveProperty('SubnetId');
    }
    expect(data).not.toHaveProperty('SecurityGroupIds');
  });

  it('makes no guess for a type with the same counts as p6-b300 and another layout', () => {
    expect(efaLayout({ name: 'p6e-gb200.36xlarge', networkCards: 17, efaInterfaces: 16 })).toBeUndefined();
  });

  it('gives every EFA of every type in the catalogue a place', () => {
    const types = [...CATALOGUE.values()].filter(({ efaInterfaces }) => efaInterfaces > 0);
    const placed = types.map((type) => [type.name, efaLayout(type)?.length - 1]);
    expect(placed).toEqual(types.map((type) => [type.name, type.efaInterfaces]));
  });
});

describe('a node', () => {
  it('needs IMDSv2, has an encrypted disk, and tags all three of its parts', () => {
    const data = template('g6.12xlarge');
    expect(data.MetadataOptions).toMatchObject({
      HttpTokens: 'required',
      HttpPutResponseHopLimit: 1,
      InstanceMetadataTags: 'disabled',
    });
    expect(data.BlockDeviceMappings).toMatchObject([
      {
        DeviceName: '/dev/xvda',
        Ebs: { Encrypted: true, VolumeSize: 200, Throughput: 1000, DeleteOnTermination: true },
      },
    ]);
    expect(data.TagSpecifications).toEqual(
      ['instance', 'volume', 'network-interface'].map((ResourceType) => ({
        ResourceType,
        Tags: [{ Key: 'run', Value: 'r' }],
      })),
    );
  });

  it('keeps large logs and pulls in parallel, and leaves the joining to EKS', () => {
    expect(nodeConfig(template('p5.48xlarge')).spec).toEqual({
      featureGates: { FastImagePull: true },
      instance: { localStorage: { strategy: 'RAID0' } },
      kubelet: { config: { containerLogMaxSize: '1Gi' } },
    });
  });

  it('stays off instance storage that is smaller than the disk asked for', () => {
    expect(nodeConfig(template('g4dn.xlarge')).spec).not.toHaveProperty('instance');
  });

  it('joins by itself, labelled and tainted, on a custom AMI', () => {
    const data = template('p5.48xlarge', { image: { id: 'ami-1', rootDevice: '/dev/sda1' } });
    expect(data).toMatchObject({ ImageId: 'ami-1', BlockDeviceMappings: [{ DeviceName: '/dev/sda1' }] });
    expect(nodeConfig(data).spec).toMatchObject({
      cluster: {
        name: 'bench',
        apiServerEndpoint: cluster.endpoint,
        certificateAuthority: 'Y2E=',
        cidr: '172.20.0.0/16',
      },
      kubelet: { flags: ['--node-labels=pool=a,efa=true', '--register-with-taints=nvidia.com/gpu=true:NoSchedule'] },
    });
  });

  it.each([
    [{ type: 'spot' }, undefined, undefined],
    [{ type: 'reservation', id: 'cr-1' }, 'cr-1', undefined],
    [{ type: 'block', id: 'cr-2' }, 'cr-2', 'capacity-block'],
  ])('asks for capacity %o', (capacity, reservation, market) => {
    const data = template('p5.48xlarge', { capacity });
    expect(data.CapacityReservationSpecification?.CapacityReservationTarget.CapacityReservationId).toBe(reservation);
    expect(data.InstanceMarketOptions?.MarketType).toBe(market);
  });
});
