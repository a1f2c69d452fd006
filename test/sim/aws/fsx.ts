import { copy } from '../copy.ts';
import { startMeter, stopMeter, storageRate } from './bill.ts';
import { addInterface, releaseInterfaces } from './ec2/interfaces.ts';
import { connects } from './ec2/security-groups.ts';
import { awsError, notImplemented } from './errors.ts';
import { checkTags, filterBy, once, page, refuseIfCreating, tagList, tagMap } from './requests.ts';

export const LUSTRE_PORTS = [988, 1018, 1023];
const USD_A_GIB_MONTH = { 125: 0.145, 250: 0.21, 500: 0.34, 1000: 0.6, scratch: 0.14 };
const badRequest = (message) => awsError('BadRequest', message);

function need(aws, id) {
  if (!/^fs-[0-9a-f]{8,18}$/.test(id)) throw badRequest(`The file system id ${id} is not valid`);
  const found = aws.lustres.get(id);
  if (!found) throw awsError('FileSystemNotFound', `File system '${id}' does not exist.`);
  return found;
}

function needAssociation(aws, id) {
  if (!aws.associations.has(id))
    throw awsError('DataRepositoryAssociationNotFound', `Association '${id}' does not exist.`);
  return aws.associations.get(id);
}

function idempotent(aws, operation, input, create) {
  const token = input.ClientRequestToken;
  if (token !== undefined && !/^[\w.-]{1,63}$/.test(token))
    throw badRequest(`ClientRequestToken ${token} is not valid`);
  return once(aws, operation, token, input, 'IncompatibleParameterError', create);
}

function checkLustre({ StorageCapacity: size, FileSystemTypeVersion: version }, lustre) {
  const { DeploymentType: type, PerUnitStorageThroughput: throughput, ImportPath, ExportPath } = lustre;
  const step = type === 'SCRATCH_1' ? 3600 : 2400;
  if (!(size === 1200 || size === 2400 || (size > 0 && size % step === 0))) {
    throw badRequest(`Storage capacity ${size} is not 1200, 2400 or a multiple of ${step} GiB`);
  }
  const throughputs = { PERSISTENT_1: [50, 100, 200], PERSISTENT_2: [125, 250, 500, 1000] }[type] ?? [undefined];
  if (!throughputs.includes(throughput)) {
    throw awsError('InvalidPerUnitStorageThroughput', `A throughput of ${throughput} is not valid for ${type}`);
  }
  if (version && !['2.10', '2.12', '2.15'].includes(version))
    throw badRequest(`Lustre version ${version} is not valid`);
  if (type === 'PERSISTENT_2' && (ImportPath || version === '2.10')) {
    throw badRequest('PERSISTENT_2 supports neither ImportPath nor Lustre 2.10');
  }
  if (ImportPath && !/^s3:\/\/[^/]+/.test(ImportPath))
    throw awsError('InvalidImportPath', `${ImportPath} is not valid`);
  if (ExportPath && ExportPath.split('/')[2] !== ImportPath?.split('/')[2]) {
    throw awsError('InvalidExportPath', 'The export path must use the bucket of the import path');
  }
}

function checkNetwork(aws, { SubnetIds = [], SecurityGroupIds }) {
  if (SubnetIds.length !== 1) throw badRequest('A Lustre file system takes exactly one subnet');
  const subnet = aws.subnets.get(SubnetIds[0]);
  if (!subnet) throw awsError('InvalidNetworkSettings', `The subnet ${SubnetIds[0]} does not exist`);
  const inVpc = aws.securityGroups.visible((group) => group.vpcId === subnet.vpcId);
  const groups = SecurityGroupIds?.slice() ?? [inVpc.find((group) => group.name === 'default').id];
  const known = groups.every((id) => inVpc.some((group) => group.id === id));
  if (!known || !connects(aws, groups, groups, LUSTRE_PORTS[0], aws.seconds.ruleSettle)) {
    throw awsError(
      'InvalidNetworkSettings',
      'The provided security groups do not permit Lustre LNET network traffic on port 988',
    );
  }
  return { subnetId: subnet.id, vpcId: subnet.vpcId, zone: subnet.zone, groups };
}

function view(aws, system) {
  const { ImportPath, ExportPath, AutoImportPolicy = 'NONE', ...lustre } = system.lustre;
  const repository = ImportPath && { ImportPath, ExportPath, AutoImportPolicy, Lifecycle: system.state };
  return {
    FileSystemId: system.id,
    ResourceARN: system.arn,
    OwnerId: aws.account,
    FileSystemType: 'LUSTRE',
    FileSystemTypeVersion: system.version,
    CreationTime: new Date(system.createdAt),
    Lifecycle: system.state,
    FailureDetails:
      system.state === 'FAILED' ? { Message: 'Amazon FSx has insufficient capacity in this zone.' } : undefined,
    StorageCapacity: system.size,
    StorageType: 'SSD',
    VpcId: system.vpcId,
    SubnetIds: [system.subnetId],
    NetworkInterfaceIds: aws.interfaces.all((it) => it.owner === system.id).map((it) => it.id),
    DNSName: `${system.id}.fsx.${aws.region}.amazonaws.com`,
    LustreConfiguration: { ...lustre, MountName: `m${system.id.slice(-7)}`, DataRepositoryConfiguration: repository },
    Tags: tagList(system.tags),
  };
}

function create(aws, input) {
  if (input.FileSystemType !== 'LUSTRE') throw notImplemented(aws, `FSx for ${input.FileSystemType}`);
  const lustre = { DeploymentType: 'SCRATCH_1', ...copy(input.LustreConfiguration) };
  checkLustre(input, lustre);
  const id = aws.newId('fs');
  const system = aws.lustres.add({
    id,
    arn: aws.arn('fsx', `file-system/${id}`),
    lustre,
    size: input.StorageCapacity,
    version: input.FileSystemTypeVersion ?? (lustre.DeploymentType === 'PERSISTENT_2' ? '2.12' : '2.10'),
    state: 'CREATING',
    ...checkNetwork(aws, input),
    tags: checkTags(tagMap(input.Tags), 'BadRequest'),
  });
  const description = `[Do not detach or untag] Amazon FSx network interface for ${id}`;
  addInterface(aws, { subnetId: system.subnetId, groups: system.groups, owner: id, description });
  const usdPerHour = storageRate(
    aws,
    system.size * (USD_A_GIB_MONTH[lustre.PerUnitStorageThroughput] ?? USD_A_GIB_MONTH.scratch),
  );
  system.meter = startMeter(aws, { type: 'fsx', id, tags: system.tags, usdPerHour });
  const outcome = aws.fails('fsx') ? 'FAILED' : 'AVAILABLE';
  aws.after(aws.seconds.fsxCreate, () => {
    if (system.state === 'CREATING') system.state = outcome;
  });
  return system;
}

const associationView = (it) => ({
  ...it.settings,
  AssociationId: it.id,
  ResourceARN: it.arn,
  Lifecycle: it.state,
  FailureDetails: it.state === 'FAILED' ? { Message: 'Amazon FSx is unable to access the S3 bucket.' } : undefined,
  Tags: tagList(it.tags),
});

export const associationsOf = (aws, id) => aws.associations.all((it) => it.settings.FileSystemId === id);

function associate(aws, { ClientRequestToken, Tags, ...settings }) {
  const system = need(aws, settings.FileSystemId);
  if (!['CREATING', 'AVAILABLE'].includes(system.state)) throw badRequest(`The file system is ${system.state}`);
  if (system.version === '2.10' || system.lustre.DeploymentType === 'SCRATCH_1' || system.lustre.ImportPath) {
    throw awsError('UnsupportedOperation', 'This file system does not support data repository associations');
  }
  const others = associationsOf(aws, system.id).map((it) => `${it.settings.FileSystemPath}/`.replace('//', '/'));
  const path = `${settings.FileSystemPath}/`.replace('//', '/');
  if (others.length >= 8) throw awsError('ServiceLimitExceeded', 'A file system has at most 8 associations');
  if (!path.startsWith('/') || others.some((other) => other.startsWith(path) || path.startsWith(other))) {
    throw badRequest(`The file system path ${settings.FileSystemPath} is not valid, or overlaps another association's`);
  }
  const id = aws.newId('dra');
  const association = aws.associations.add({
    id,
    arn: aws.arn('fsx', `association/${system.id}/${id}`),
    settings: { BatchImportMetaDataOnCreate: false, ...copy(settings) },
    state: 'CREATING',
    tags: checkTags(tagMap(Tags), 'BadRequest'),
  });
  const outcome = aws.fails('association') ? 'FAILED' : 'AVAILABLE';
  const queued = Math.max(0, aws.seconds.fsxCreate - (aws.clock.now() - system.createdAt) / 1000);
  aws.after(queued + aws.seconds.fsxAssociationCreate, () => {
    if (association.state === 'CREATING') association.state = outcome;
  });
  return association;
}

function taggedAt(aws, arn) {
  const [found] = [aws.lustres, aws.associations].flatMap((table) => table.all((it) => it.arn === arn));
  if (!found) throw awsError('ResourceNotFound', `${arn} was not found`);
  return found;
}

export const operations = {
  /** A repeated token gets the file system's present description. */
  CreateFileSystem: (aws, input) => ({
    FileSystem: view(
      aws,
      idempotent(aws, 'CreateLustre', input, () => create(aws, input)),
    ),
  }),

  DescribeFileSystems(aws, { FileSystemIds: ids, NextToken, MaxResults }) {
    const [found, next] = ids?.length
      ? [ids.map((id) => need(aws, id))]
      : page(aws, aws.lustres.visible(), NextToken, MaxResults);
    return { FileSystems: found.map((system) => view(aws, system)), NextToken: next };
  },

  DeleteFileSystem(aws, { FileSystemId }) {
    const system = need(aws, FileSystemId);
    refuseIfCreating(aws, system);
    if (system.state !== 'DELETING') {
      aws.after(aws.seconds.fsxDelete, () => {
        aws.lustres.delete(FileSystemId);
        for (const association of associationsOf(aws, FileSystemId)) aws.associations.delete(association.id);
        releaseInterfaces(aws, FileSystemId);
        stopMeter(aws, system.meter);
      });
    }
    system.state = 'DELETING';
    return { FileSystemId, Lifecycle: 'DELETING' };
  },

  CreateDataRepositoryAssociation: (aws, input) => ({
    Association: associationView(idempotent(aws, 'CreateAssociation', input, () => associate(aws, input))),
  }),

  DescribeDataRepositoryAssociations(aws, { AssociationIds: ids, Filters, NextToken, MaxResults }) {
    const test = filterBy(aws, Filters, { 'file-system-id': (it) => it.settings.FileSystemId }, 'associations');
    const all = ids?.length ? ids.map((id) => needAssociation(aws, id)) : aws.associations.visible();
    const [found, next] = page(aws, all.filter(test), NextToken, MaxResults);
    return { Associations: found.map(associationView), NextToken: next };
  },

  DeleteDataRepositoryAssociation(aws, { AssociationId }) {
    needAssociation(aws, AssociationId).state = 'DELETING';
    aws.after(aws.seconds.fsxAssociationCreate, () => aws.associations.delete(AssociationId));
    return { AssociationId, Lifecycle: 'DELETING' };
  },

  ListTagsForResource: (aws, { ResourceARN }) => ({ Tags: tagList(taggedAt(aws, ResourceARN).tags) }),
};
