import { startMeter, stopMeter, storageRate } from './bill.ts';
import { addInterface, releaseInterfaces } from './ec2/interfaces.ts';
import { awsError } from './errors.ts';
import { checkTags, page, refuseIfCreating, tagList, tagMap } from './requests.ts';

export const NFS_PORT = 2049;
const USD_A_MIBPS_MONTH = 6;
/** The model gives one figure for a file system with its mount target. This much of it is the file system's. */
const FILE_SYSTEM_SHARE = 0.05;

function need(table, id, errorName) {
  if (!table.has(id)) throw awsError(errorName, `'${id}' does not exist.`, 404);
  return table.get(id);
}

function needSystem(aws, id) {
  if (!/^fs-[0-9a-f]{8,40}$/.test(id)) throw awsError('BadRequest', `The file system id ${id} is not valid`);
  return need(aws.fileSystems, id, 'FileSystemNotFound');
}

const needTarget = (aws, id) => need(aws.mountTargets, id, 'MountTargetNotFound');
export const targetsOf = (aws, id) => aws.mountTargets.all((target) => target.systemId === id);

function becomeAvailable(aws, record, share) {
  aws.after(aws.seconds.efsCreate * share, () => {
    if (record.state === 'creating') record.state = 'available';
  });
}

const systemView = (aws, system) => ({
  FileSystemId: system.id,
  FileSystemArn: system.arn,
  OwnerId: aws.account,
  CreationToken: system.token,
  CreationTime: new Date(system.createdAt),
  LifeCycleState: system.state,
  Name: system.tags.Name,
  NumberOfMountTargets: targetsOf(aws, system.id).length,
  SizeInBytes: { Value: 6144 },
  ...system.settings,
  Tags: tagList(system.tags),
});

const targetView = (aws, target) => ({
  MountTargetId: target.id,
  FileSystemId: target.systemId,
  SubnetId: target.subnetId,
  VpcId: aws.subnets.get(target.subnetId).vpcId,
  AvailabilityZoneName: target.zone,
  AvailabilityZoneId: aws.subnets.get(target.subnetId).zoneId,
  NetworkInterfaceId: target.interfaceId,
  LifeCycleState: target.state,
});

export const operations = {
  /** Unlike elsewhere, a repeated token is an error, which names the file system. */
  CreateFileSystem(aws, input) {
    const { CreationToken: token = aws.newUuid(), Encrypted = false } = input;
    const { PerformanceMode = 'generalPurpose', ThroughputMode = 'bursting' } = input;
    if (!token || token.length > 64) throw awsError('BadRequest', 'The creation token must have 1 to 64 characters');
    if (PerformanceMode === 'maxIO' && ThroughputMode === 'elastic') {
      throw awsError('BadRequest', 'Elastic throughput needs the General Purpose performance mode');
    }
    const { ProvisionedThroughputInMibps } = input;
    if ((ThroughputMode === 'provisioned') !== ProvisionedThroughputInMibps >= 1) {
      throw awsError('BadRequest', 'ProvisionedThroughputInMibps goes with the throughput mode provisioned');
    }
    if (ProvisionedThroughputInMibps > 3414)
      throw awsError('ThroughputLimitExceeded', 'The throughput is over the limit');
    const [earlier] = aws.fileSystems.all((system) => system.token === token);
    if (earlier) {
      const fields = { ErrorCode: 'FileSystemAlreadyExists', FileSystemId: earlier.id };
      throw awsError(
        'FileSystemAlreadyExists',
        `File system '${earlier.id}' already exists with creation token '${token}'`,
        409,
        fields,
      );
    }
    const id = aws.newId('fs');
    const system = aws.fileSystems.add({
      id,
      arn: aws.arn('elasticfilesystem', `file-system/${id}`),
      token,
      state: 'creating',
      settings: { Encrypted, PerformanceMode, ThroughputMode, ProvisionedThroughputInMibps },
      tags: checkTags(tagMap(input.Tags), 'BadRequest'),
    });
    const usdPerHour = storageRate(aws, (ProvisionedThroughputInMibps ?? 0) * USD_A_MIBPS_MONTH);
    system.meter = startMeter(aws, { type: 'efs', id, tags: system.tags, usdPerHour });
    becomeAvailable(aws, system, FILE_SYSTEM_SHARE);
    return systemView(aws, system);
  },

  DescribeFileSystems(aws, { FileSystemId, CreationToken, Marker, MaxItems = 100 }) {
    const all = FileSystemId
      ? [needSystem(aws, FileSystemId)]
      : aws.fileSystems.visible((system) => !CreationToken || system.token === CreationToken);
    const [found, NextMarker] = page(aws, all, Marker, MaxItems);
    return { FileSystems: found.map((system) => systemView(aws, system)), Marker, NextMarker };
  },

  DeleteFileSystem(aws, { FileSystemId }) {
    const system = needSystem(aws, FileSystemId);
    if (targetsOf(aws, FileSystemId).length) {
      throw awsError('FileSystemInUse', `File system '${FileSystemId}' has mount targets created in it.`, 409);
    }
    refuseIfCreating(aws, system);
    system.state = 'deleting';
    stopMeter(aws, system.meter);
    aws.after(aws.seconds.efsDelete * FILE_SYSTEM_SHARE, () => aws.fileSystems.delete(FileSystemId));
    return {};
  },

  CreateMountTarget(aws, { FileSystemId: systemId, SubnetId: subnetId, SecurityGroups }) {
    if (needSystem(aws, systemId).state !== 'available') {
      throw awsError('IncorrectFileSystemLifeCycleState', `File system '${systemId}' is not available`, 409);
    }
    const subnet = aws.subnets.get(subnetId);
    if (!subnet) throw awsError('SubnetNotFound', `The subnet ID '${subnetId}' does not exist`);
    const inVpc = aws.securityGroups.visible((group) => group.vpcId === subnet.vpcId);
    const groups = SecurityGroups?.slice() ?? [inVpc.find((group) => group.name === 'default').id];
    const missing = groups.find((id) => !inVpc.some((group) => group.id === id));
    if (missing) throw awsError('SecurityGroupNotFound', `The security group '${missing}' does not exist`);
    if (targetsOf(aws, systemId).some((target) => target.zone === subnet.zone)) {
      throw awsError('MountTargetConflict', 'mount target already exists in this AZ', 409);
    }
    const id = aws.newId('fsmt');
    const description = `EFS mount target for ${systemId} (${id})`;
    const interfaceId = addInterface(aws, { subnetId, groups, owner: id, kind: 'efs', description }).id;
    const target = aws.mountTargets.add({
      id,
      systemId,
      subnetId,
      zone: subnet.zone,
      groups,
      interfaceId,
      state: 'creating',
    });
    becomeAvailable(aws, target, 1 - FILE_SYSTEM_SHARE);
    return targetView(aws, target);
  },

  DescribeMountTargets(aws, { FileSystemId, MountTargetId, Marker, MaxItems = 10 }) {
    if (!FileSystemId === !MountTargetId) throw awsError('BadRequest', 'Give either a file system or a mount target');
    const all = MountTargetId ? [needTarget(aws, MountTargetId)] : targetsOf(aws, needSystem(aws, FileSystemId).id);
    const [found, NextMarker] = page(aws, all, Marker, MaxItems);
    return { MountTargets: found.map((target) => targetView(aws, target)), Marker, NextMarker };
  },

  DescribeMountTargetSecurityGroups: (aws, { MountTargetId }) => ({
    SecurityGroups: needTarget(aws, MountTargetId).groups,
  }),

  DeleteMountTarget(aws, { MountTargetId }) {
    const target = needTarget(aws, MountTargetId);
    refuseIfCreating(aws, target);
    target.state = 'deleting';
    aws.after(aws.seconds.efsDelete * (1 - FILE_SYSTEM_SHARE), () => {
      aws.mountTargets.delete(MountTargetId);
      releaseInterfaces(aws, MountTargetId);
    });
    return {};
  },

  ListTagsForResource: (aws, { ResourceId }) => ({ Tags: tagList(needSystem(aws, ResourceId).tags) }),
};
