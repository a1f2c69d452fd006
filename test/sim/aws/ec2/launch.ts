import { startMeter } from '../bill.ts';
import { awsError } from '../errors.ts';
import { quotaFor } from '../service-quotas.ts';
import { checkCapacity, SPOT_SHARE } from './capacity.ts';
import { cardHasEfa, priceOf } from './instance-types.ts';
import { addInterface } from './interfaces.ts';
import { specifiedTags } from './resources.ts';
import { addVolume } from './volumes.ts';

const invalid = (message) => awsError('InvalidParameterValue', message);

/** The interfaces that a template asks for; the primary one is first. */
function interfacesOf({ NetworkInterfaces, SecurityGroupIds = [] }) {
  const asked = NetworkInterfaces?.length ? NetworkInterfaces : [{ Groups: SecurityGroupIds }];
  return asked
    .map((it) => ({
      card: it.NetworkCardIndex ?? 0,
      device: it.DeviceIndex ?? 0,
      kind: it.InterfaceType ?? 'interface',
      groups: it.Groups ?? [],
      stays: it.DeleteOnTermination === false,
    }))
    .sort((a, b) => a.card - b.card || a.device - b.device);
}

function checkInterfaces(aws, data, type, vpcId) {
  if (data.NetworkInterfaces?.length && data.SecurityGroupIds?.length) {
    throw awsError(
      'InvalidParameterCombination',
      'Network interfaces and an instance-level security groups may not be specified on the same request',
    );
  }
  const interfaces = interfacesOf(data);
  const [primary] = interfaces;
  if (primary.card !== 0 || primary.device !== 0)
    throw invalid('A network interface with device index 0 on card 0 is required');
  if (primary.kind === 'efa-only') throw invalid('The primary network interface cannot be EFA-only');
  if (new Set(interfaces.map((it) => `${it.card} ${it.device}`)).size < interfaces.length) {
    throw invalid('Each network interface requires a unique device index on its network card');
  }
  const efaCards = interfaces.filter((it) => it.kind.startsWith('efa')).map((it) => it.card);
  if (new Set(efaCards).size < efaCards.length)
    throw awsError('AttachmentLimitExceeded', 'A network card holds one EFA');
  for (const { card, kind, groups } of interfaces) {
    if (card >= type.cards) throw invalid(`Network card index ${card} exceeds the limit for ${type.name}`);
    if (kind.startsWith('efa') && !cardHasEfa(type, card)) {
      throw awsError(
        'AttachmentLimitExceeded',
        `EFA interface count exceeds the allowed limit for network card ${card} of ${type.name}`,
      );
    }
    const missing = groups.find((id) => aws.securityGroups.get(id)?.vpcId !== vpcId);
    if (missing)
      throw awsError('InvalidGroup.NotFound', `The security group '${missing}' does not exist in VPC '${vpcId}'`);
  }
}

function placementGroupOf(aws, { Placement }, type) {
  const wanted = Placement?.GroupName ?? Placement?.GroupId;
  if (!wanted) return undefined;
  const [group] = aws.placementGroups.all((it) => it.name === wanted || it.id === wanted);
  if (!group) throw awsError('InvalidPlacementGroup.Unknown', `The placement group '${wanted}' is unknown.`);
  if (group.strategy === 'cluster' && /^t\d/.test(type.name)) {
    throw awsError(
      'InvalidParameterCombination',
      `Cluster placement groups are not supported by the '${type.name}' instance type`,
    );
  }
  return group;
}

function disksOf({ BlockDeviceMappings = [] }, image) {
  const disks = BlockDeviceMappings.filter((it) => it.Ebs);
  const root = disks.find((it) => it.DeviceName === image.rootDevice);
  if (root?.Ebs.VolumeSize < image.size) {
    throw awsError(
      'InvalidBlockDeviceMapping',
      `Volume of size ${root.Ebs.VolumeSize}GB is smaller than the snapshot, expect size >= ${image.size}GB`,
    );
  }
  for (const { Ebs } of disks) {
    if (Ebs.Throughput > (Ebs.Iops ?? 3000) / 4)
      throw invalid('Throughput (MiBps) to iops ratio is too high; maximum is 0.25');
    if (Ebs.Iops > Math.max(3000, (Ebs.VolumeSize ?? image.size) * 500))
      throw invalid('Iops to volume size ratio is too high; maximum is 500');
  }
  return [...(root ? [] : [{}]), ...disks.map((it) => it.Ebs)];
}

/** What RunInstances checks in a dry run: everything but capacity. */
export function checkLaunch(aws, { data, type, image }, subnetId) {
  if (image.arch !== type.arch) {
    throw invalid(
      `The architecture '${type.arch}' of the specified instance type does not match the architecture '${image.arch}' of the specified AMI`,
    );
  }
  checkInterfaces(aws, data, type, aws.subnets.get(subnetId).vpcId);
  return { placementGroup: placementGroupOf(aws, data, type), disks: disksOf(data, image) };
}

/** One instance from a template's data. Each resource gets only the tags that the template specifies for its type. */
export function launchInstance(aws, launch, subnetId, groupTags) {
  const { data, type, image, market, cluster } = launch;
  const { placementGroup, disks } = checkLaunch(aws, launch, subnetId);
  const { zone, vpcId } = aws.subnets.get(subnetId);
  if (placementGroup?.strategy === 'cluster') {
    const strays = aws.instances.all(
      (it) => it.placementGroup === placementGroup && it.zone !== zone && it.state !== 'terminated',
    );
    if (strays.length)
      throw invalid(`The placement group '${placementGroup.name}' is in use in another availability zone`);
  }
  const reservationId = data.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId;
  checkCapacity(aws, { type, zone, market, reservationId });

  const id = aws.newId('i');
  const tagsFor = (resource) => specifiedTags(data.TagSpecifications, resource);
  const interfaces = interfacesOf(data).map((it) =>
    addInterface(aws, { ...it, subnetId, owner: id, cluster, tags: tagsFor('network-interface') }),
  );
  for (const { VolumeSize: size = image.size, Encrypted: encrypted, DeleteOnTermination, Iops, Throughput } of disks) {
    addVolume(aws, {
      iops: Iops,
      throughput: Throughput,
      size,
      encrypted,
      zone,
      cluster,
      owner: id,
      stays: DeleteOnTermination === false,
      tags: tagsFor('volume'),
    });
  }
  const instance = aws.instances.add({
    ...launch,
    id,
    zone,
    vpcId,
    subnetId,
    placementGroup,
    reservationId,
    interfaces,
    groups: interfaces[0].groups,
    address: `10.0.${(aws.serial >> 8) & 255}.${aws.serial & 255}`,
    quotaCode: reservationId ? undefined : quotaFor(aws, type.name, market).code,
    state: 'up',
    tags: { ...tagsFor('instance'), ...groupTags },
  });
  // A block is paid for when it is bought.
  const share = { spot: SPOT_SHARE, 'capacity-block': 0 }[market] ?? 1;
  instance.meter = startMeter(aws, {
    type: 'instance',
    id,
    instanceType: type.name,
    gpu: type.accelerator !== undefined,
    tags: instance.tags,
    usdPerHour: (priceOf(aws, type.name) ?? type.usdPerHour) * share,
  });
  return instance;
}
