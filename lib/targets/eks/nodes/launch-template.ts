import type { RequestLaunchTemplateData, ResourceType } from '@aws-sdk/client-ec2';
import type { AMITypes } from '@aws-sdk/client-eks';
import type { V1Taint } from '@kubernetes/client-node';
import type { Capacity, InstanceType } from '../../../plan/plan.ts';
import type { Disk } from '../../../plan/prices.ts';
import type { ClusterNote } from '../cluster-note.ts';
import { type Tags, tagList } from '../tags.ts';
import { type InterfaceSlot, PRIMARY_INTERFACE } from './efa-layout.ts';

/** Everything that shapes a node. */
export interface NodeSpec {
  hardware: InstanceType;
  capacity: Capacity;
  disk: Disk;
  securityGroups: string[];
  tags: Tags;
  labels: Record<string, string>;
  taints: V1Taint[];
  efa?: InterfaceSlot[];
  placementGroup?: string;
  image?: { id: string; rootDevice: string };
}

/** The log API serves only a container's newest file, so each rotation is a chance to lose lines. */
const CONTAINER_LOG_SIZE = '1Gi';

export function amiTypeOf({ arch, accelerator }: InstanceType): AMITypes {
  if (arch === 'arm64') return accelerator?.kind === 'nvidia' ? 'AL2023_ARM_64_NVIDIA' : 'AL2023_ARM_64_STANDARD';
  if (accelerator?.kind === 'neuron') return 'AL2023_x86_64_NEURON';
  return accelerator ? 'AL2023_x86_64_NVIDIA' : 'AL2023_x86_64_STANDARD';
}

/** For nodeadm. EKS adds the cluster, labels and taints in a part of its own, but not to a custom AMI. */
function nodeConfig({ hardware, disk, image, labels, taints }: NodeSpec, cluster: ClusterNote): object {
  const flags = [
    `--node-labels=${Object.entries(labels).map(([key, value]) => `${key}=${value}`)}`,
    `--register-with-taints=${taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`)}`,
  ].filter((flag) => !flag.endsWith('='));
  const { name, endpoint, certificateAuthority, serviceCidr } = cluster;
  // Images and emptyDir volumes move to the instance's own disks, which must not leave less room than was asked for.
  const instanceStorage = hardware.instanceStorageGB * 1e9 >= disk.gib * 2 ** 30;
  return {
    apiVersion: 'node.eks.aws/v1alpha1',
    kind: 'NodeConfig',
    spec: {
      cluster: image && { name, apiServerEndpoint: endpoint, certificateAuthority, cidr: serviceCidr },
      featureGates: { FastImagePull: true },
      instance: instanceStorage ? { localStorage: { strategy: 'RAID0' } } : undefined,
      kubelet: { config: { containerLogMaxSize: CONTAINER_LOG_SIZE }, flags: image && flags },
    },
  };
}

function userData(spec: NodeSpec, cluster: ClusterNote): string {
  const lines = [
    'MIME-Version: 1.0',
    'Content-Type: multipart/mixed; boundary="EKSBENCH"',
    '',
    '--EKSBENCH',
    'Content-Type: application/node.eks.aws',
    '',
    JSON.stringify(nodeConfig(spec, cluster), null, 2),
    '',
    '--EKSBENCH--',
    '',
  ];
  return Buffer.from(lines.join('\n')).toString('base64');
}

/** EKS refuses a template that names a subnet, an instance profile or a spot request. */
export function launchTemplateData(spec: NodeSpec, cluster: ClusterNote): RequestLaunchTemplateData {
  const { hardware, capacity, disk, image } = spec;
  const tagged: ResourceType[] = ['instance', 'volume', 'network-interface'];
  return {
    InstanceType: hardware.name as RequestLaunchTemplateData['InstanceType'],
    ImageId: image?.id,
    UserData: userData(spec, cluster),
    // One hop keeps the node's credentials from pods. An account may turn metadata tags on, which allow no / in a key.
    MetadataOptions: {
      HttpEndpoint: 'enabled',
      HttpTokens: 'required',
      HttpPutResponseHopLimit: 1,
      InstanceMetadataTags: 'disabled',
    },
    BlockDeviceMappings: [
      {
        DeviceName: image?.rootDevice ?? '/dev/xvda',
        Ebs: {
          VolumeType: 'gp3',
          VolumeSize: disk.gib,
          Throughput: disk.mibPerSecond,
          Iops: disk.iops,
          Encrypted: true,
          DeleteOnTermination: true,
        },
      },
    ],
    NetworkInterfaces: (spec.efa ?? [PRIMARY_INTERFACE]).map((slot) => ({
      ...slot,
      // Naming any group makes EKS leave out the cluster's own.
      Groups: [cluster.securityGroupId, ...spec.securityGroups],
      DeleteOnTermination: true,
    })),
    Placement: spec.placementGroup ? { GroupName: spec.placementGroup } : undefined,
    CapacityReservationSpecification:
      'id' in capacity ? { CapacityReservationTarget: { CapacityReservationId: capacity.id } } : undefined,
    InstanceMarketOptions: capacity.type === 'block' ? { MarketType: 'capacity-block' } : undefined,
    TagSpecifications: tagged.map((ResourceType) => ({ ResourceType, Tags: tagList(spec.tags) })),
  };
}
