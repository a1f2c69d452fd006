import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { readDatasets } from './data.ts';
import {
  allow,
  arns,
  bucketArn,
  inClusters,
  linkServices,
  objects,
  type Resources,
  roleArn,
  taggedOurs,
  taggingOurs,
} from './statements.ts';

/** EKS looks at the roles that it is given, and at its own, on the caller's authority. */
function handOver(...roles: string[]): PolicyStatement[] {
  return [
    allow('iam', ['PassRole'], roles),
    // A service-linked role that does not exist yet is asked for without its path.
    allow(
      'iam',
      ['GetRole', 'ListAttachedRolePolicies'],
      [...roles, roleArn('aws-service-role/*'), roleArn('AWSServiceRoleForAmazonEKS*')],
    ),
  ];
}

export function preflight(): PolicyStatement[] {
  const facts = ['Subnets', 'InstanceTypes', 'InstanceTypeOfferings', 'CapacityReservations', 'Images', 'Instances'];
  return [
    allow('eks', ['DescribeClusterVersions', 'ListClusters'], '*'),
    allow('ec2', [...facts.map((fact) => `Describe${fact}`), 'DescribeNetworkInterfaces'], '*'),
    allow('servicequotas', ['GetServiceQuota', 'GetAWSDefaultServiceQuota'], '*'),
    allow('pricing', ['GetProducts'], '*'),
    allow('ecr', ['DescribeImages'], '*'),
    allow('lambda', ['GetAccountSettings'], '*'),
    allow('fsx', ['DescribeFileSystems'], '*'),
    allow('elasticfilesystem', ['DescribeMountTargets'], '*'),
  ];
}

export function createAddons(resources: Resources): PolicyStatement[] {
  return [
    // EKS has been seen to check a cluster's part under its URL's path, in place of its ARN.
    allow('eks', ['DescribeAddon'], inClusters(resources, 'cluster', 'addon', '/clusters')),
    allow('eks', ['CreateAddon'], inClusters(resources, 'cluster'), taggedOurs(resources)),
    allow('eks', ['TagResource'], inClusters(resources, 'cluster', 'addon'), taggingOurs(resources)),
  ];
}

export function createCluster(resources: Resources): PolicyStatement[] {
  const parts = ['cluster', 'access-entry', 'podidentityassociation'];
  return [
    allow('eks', ['CreateCluster'], '*', taggingOurs(resources)),
    allow('eks', ['DescribeCluster', 'ListPodIdentityAssociations'], inClusters(resources, 'cluster', '/clusters')),
    allow('eks', ['TagResource'], inClusters(resources, ...parts), taggingOurs(resources)),
    allow('eks', ['CreateAccessEntry', 'CreatePodIdentityAssociation'], inClusters(resources, 'cluster')),
    allow('eks', ['AssociateAccessPolicy', 'UpdateAddon'], inClusters(resources, 'access-entry', 'addon')),
    ...createAddons(resources),
    allow('ec2', ['DescribeSubnets', 'DescribeVpcs'], '*'),
    ...handOver(resources.roles.cluster, resources.roles.job),
    linkServices('eks'),
  ];
}

export function createNodes(resources: Resources): PolicyStatement[] {
  const creates = ['CreateLaunchTemplate', 'CreatePlacementGroup', 'CreateSecurityGroup'];
  const made = arns('ec2', 'launch-template/*', 'placement-group/*', 'security-group/*');
  const facts = [
    ...['Subnets', 'Vpcs', 'SecurityGroups', 'KeyPairs', 'RouteTables', 'Images', 'InstanceTypeOfferings'],
    ...['LaunchTemplates', 'LaunchTemplateVersions', 'CapacityReservations'],
  ];
  return [
    allow('eks', ['CreateNodegroup'], inClusters(resources, 'cluster'), taggedOurs(resources)),
    allow('eks', ['TagResource'], inClusters(resources, 'cluster', 'nodegroup'), taggingOurs(resources)),
    allow('ec2', creates, made, taggingOurs(resources)),
    allow('ec2', ['CreateSecurityGroup'], arns('ec2', `vpc/${resources.vpcId}`)),
    allow('ec2', ['CreateTags'], '*', { StringEquals: { 'ec2:CreateAction': [...creates, 'RunInstances'] } }),
    allow(
      'ec2',
      ['AuthorizeSecurityGroupIngress', 'AuthorizeSecurityGroupEgress', 'CreateTags', 'DeleteTags'],
      made,
      taggedOurs(resources),
    ),
    // EKS accepts a launch template only from a caller who could launch it.
    allow('ec2', ['RunInstances', ...facts.map((fact) => `Describe${fact}`)], '*'),
    allow('autoscaling', ['DescribeScalingActivities'], '*'),
    ...handOver(resources.roles.node),
    linkServices('eks-nodegroup', 'autoscaling', 'spot'),
  ];
}

/** FSx links a bucket only for a caller who may also write to it. No step does. */
function linkDatasets(buckets: string[]): PolicyStatement[] {
  if (buckets.length === 0) return [];
  const importer = 's3.data-source.lustre.fsx';
  return [
    ...readDatasets(buckets),
    allow(
      's3',
      ['Get*', 'List*', 'PutObject'],
      [...buckets.map(bucketArn), ...buckets.flatMap((b) => objects(b, '*'))],
    ),
    linkServices(importer),
    allow('iam', ['AttachRolePolicy', 'PutRolePolicy'], roleArn(`aws-service-role/${importer}.amazonaws.com/*`)),
  ];
}

export function createStorage(resources: Resources): PolicyStatement[] {
  const efs = 'elasticfilesystem';
  const subnets = resources.subnetIds.map((id) => `subnet/${id}`);
  const group = `security-group/${resources.storageSecurityGroupId}`;
  const facts = ['Subnets', 'Vpcs', 'SecurityGroups', 'NetworkInterfaces'];
  return [
    allow('fsx', ['CreateFileSystem', 'TagResource'], arns('fsx', 'file-system/*'), taggingOurs(resources)),
    allow('fsx', ['DescribeFileSystems'], '*'),
    allow(efs, ['CreateFileSystem'], '*', taggingOurs(resources)),
    allow(efs, ['TagResource'], arns(efs, 'file-system/*'), {
      StringEquals: { [`${efs}:CreateAction`]: 'CreateFileSystem' },
    }),
    allow(efs, ['CreateMountTarget'], arns(efs, 'file-system/*'), taggedOurs(resources)),
    allow(efs, ['DescribeFileSystems', 'DescribeMountTargets'], '*'),
    allow('ec2', [...facts.map((fact) => `Describe${fact}`), 'GetSecurityGroupsForVpc'], '*'),
    allow('ec2', ['CreateNetworkInterface'], arns('ec2', ...subnets, group, 'network-interface/*')),
    linkServices('fsx', efs),
    ...linkDatasets(resources.datasetBuckets),
  ];
}
