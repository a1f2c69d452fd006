import { groupOfInstance } from './aws/auto-scaling.ts';
import { tagMap } from './aws/requests.ts';

// What IAM is asked for each call, from the Service Authorization Reference and each service's guide.

const PREFIXES = {
  'Auto Scaling': 'autoscaling',
  'CloudWatch Logs': 'logs',
  EFS: 'elasticfilesystem',
  'Elastic Load Balancing': 'elasticloadbalancing',
  'Elastic Load Balancing v2': 'elasticloadbalancing',
  EventBridge: 'events',
  SFN: 'states',
};
export const prefixOf = (service) => PREFIXES[service] ?? service.toLowerCase().replaceAll(' ', '');

const S3_ACTIONS = {
  HeadObject: 'GetObject',
  CopyObject: 'PutObject',
  CreateMultipartUpload: 'PutObject',
  UploadPart: 'PutObject',
  UploadPartCopy: 'PutObject',
  CompleteMultipartUpload: 'PutObject',
  DeleteObjects: 'DeleteObject',
  ListParts: 'ListMultipartUploadParts',
  ListObjectsV2: 'ListBucket',
  HeadBucket: 'ListBucket',
  ListObjectVersions: 'ListBucketVersions',
  ListMultipartUploads: 'ListBucketMultipartUploads',
};

const keyed = (prefix, tags = {}) =>
  Object.fromEntries(Object.entries(tags).map(([key, value]) => [`${prefix}/${key}`, value]));
const requesting = (tags = {}) =>
  Object.keys(tags).length ? { ...keyed('aws:RequestTag', tags), 'aws:TagKeys': Object.keys(tags) } : {};
const need = (action, resource = '*', context = {}) => ({ action, resource, context });
const each = (service, operations) => operations.map((operation) => need(`${service}:${operation}`));
const tagged = (record) => keyed('aws:ResourceTag', record?.tags);
const role = (aws, path) => `arn:aws:iam::${aws.account}:role/${path}`;

/** In a new account, the first call makes the service's own role. */
const linking = (aws, service, name) =>
  need('iam:CreateServiceLinkedRole', role(aws, `aws-service-role/${service}.amazonaws.com/${name}`), {
    'iam:AWSServiceName': `${service}.amazonaws.com`,
  });

const passing = (arn, service) => need('iam:PassRole', arn, { 'iam:PassedToService': `${service}.amazonaws.com` });
const handingOver = (arn) => [passing(arn, 'eks'), need('iam:GetRole', arn), need('iam:ListAttachedRolePolicies', arn)];

function eks(aws, action, operation, input) {
  const name = input.clusterName ?? input.name;
  const { nodegroupName, addonName, principalArn, associationId, tags } = input;
  if (input.resourceArn) {
    const record = aws.tables.flatMap((table) => table.all((it) => it.arn === input.resourceArn))[0];
    return [need(action, input.resourceArn, { ...tagged(record), ...requesting(tags) })];
  }
  if (!name) return [need(action)];
  const cluster = aws.arn('eks', `cluster/${name}`);
  const parts = [
    [/Nodegroup/, aws.nodeGroups, 'nodegroup', nodegroupName],
    [/Addon/, aws.addons, 'addon', addonName],
    [/Access/, aws.accessEntries, 'access-entry', principalArn],
    [/PodIdentity/, aws.podIdentities, 'podidentityassociation', associationId],
  ];
  const [, table, type, key = 'new'] = parts.find(([pattern]) => pattern.test(operation)) ?? [];
  const part = table?.ever(`${name}/${key}`);
  const path =
    { 'access-entry': `role/${aws.account}/${key.split('/').at(-1)}/0`, podidentityassociation: key }[type] ??
    `${key}/0`;
  const partArn = table ? (part?.arn ?? aws.arn('eks', `${type}/${name}/${path}`)) : cluster;
  const onCluster = tagged(aws.clusters.ever(name));
  if (!operation.startsWith('Create')) {
    const isOfPart = table && (!operation.startsWith('List') || principalArn);
    return [isOfPart ? need(action, partArn, tagged(part)) : need(action, cluster, onCluster)];
  }
  const own = table
    ? need(action, cluster, { ...onCluster, ...requesting(tags) })
    : need(action, '*', requesting(tags));
  const tagging = tags ? [need('eks:TagResource', partArn, requesting(tags))] : [];
  return [own, ...tagging, ...(ON_BEHALF[operation]?.(aws, input) ?? [])];
}

/** EKS acts with its caller's permissions while it checks a request. */
const ON_BEHALF = {
  CreateCluster: (aws, { name, roleArn, accessConfig }) => [
    ...handingOver(roleArn),
    ...each('ec2', ['DescribeSubnets', 'DescribeVpcs']),
    ...(accessConfig?.bootstrapClusterCreatorAdminPermissions === false
      ? []
      : [need('eks:CreateAccessEntry', aws.arn('eks', `cluster/${name}`))]),
    linking(aws, 'eks', 'AWSServiceRoleForAmazonEKS'),
  ],
  CreateNodegroup: (aws, { nodeRole, subnets, launchTemplate = {} }) => {
    const [template] = aws.templates.all((it) => it.id === launchTemplate.id || it.name === launchTemplate.name);
    const data = template?.versions.at(-1) ?? {};
    const launched = [
      'instance/*',
      'volume/*',
      'network-interface/*',
      `subnet/${subnets[0]}`,
      `launch-template/${template?.id}`,
    ];
    return [
      ...handingOver(nodeRole),
      ...each(
        'ec2',
        [
          'Subnets',
          'Vpcs',
          'SecurityGroups',
          'KeyPairs',
          'RouteTables',
          'LaunchTemplates',
          'LaunchTemplateVersions',
        ].map((it) => `Describe${it}`),
      ),
      ...launched.map((resource) => need('ec2:RunInstances', aws.arn('ec2', resource.replace('*', 'new')))),
      need('ec2:RunInstances', `arn:aws:ec2:${aws.region}::image/${data.ImageId ?? 'ami-0'}`),
      ...(data.TagSpecifications ?? []).map(({ ResourceType, Tags }) =>
        need('ec2:CreateTags', aws.arn('ec2', `${ResourceType}/new`), {
          ...requesting(tagMap(Tags)),
          'ec2:CreateAction': 'RunInstances',
        }),
      ),
      need(
        'iam:GetRole',
        role(aws, 'aws-service-role/eks-nodegroup.amazonaws.com/AWSServiceRoleForAmazonEKSNodegroup'),
      ),
      need('iam:GetRole', role(aws, 'AWSServiceRoleForAmazonEKSNodegroup')),
      linking(aws, 'eks-nodegroup', 'AWSServiceRoleForAmazonEKSNodegroup'),
    ];
  },
  CreatePodIdentityAssociation: (_, { roleArn }) => [passing(roleArn, 'pods.eks'), need('iam:GetRole', roleArn)],
};

const EC2_TABLES = {
  sg: 'securityGroups',
  eni: 'interfaces',
  i: 'instances',
  vol: 'volumes',
  lt: 'templates',
  pg: 'placementGroups',
  vpce: 'endpoints',
  vpc: 'vpcs',
};

function ec2(aws, action, operation, input) {
  if (operation.startsWith('Describe')) return [need(action)];
  const on = (table, id) => {
    const record = table.ever(id);
    const vpc = record?.vpcId && { 'ec2:Vpc': aws.arn('ec2', `vpc/${record.vpcId}`) };
    const context = {
      ...tagged(record),
      ...keyed('ec2:ResourceTag', record?.tags),
      ...vpc,
      ...requesting(tagMap(input.Tags)),
    };
    return need(
      action,
      aws.arn('ec2', `${table.type}/${table === aws.placementGroups ? (record?.name ?? id) : id}`),
      context,
    );
  };
  const created = {
    CreateSecurityGroup: 'security-group',
    CreateLaunchTemplate: 'launch-template',
    CreatePlacementGroup: 'placement-group',
  }[operation];
  if (created) {
    const arn = aws.arn('ec2', `${created}/new`);
    const context = requesting(tagMap(input.TagSpecifications?.[0].Tags));
    const tagging = input.TagSpecifications
      ? [need('ec2:CreateTags', arn, { ...context, 'ec2:CreateAction': operation })]
      : [];
    return [need(action, arn, context), ...tagging, ...(input.VpcId ? [on(aws.vpcs, input.VpcId)] : [])];
  }
  const name = input.GroupName ?? input.LaunchTemplateName;
  if (name) return [on(input.GroupName ? aws.placementGroups : aws.templates, name)];
  const { GroupId, NetworkInterfaceId, VolumeId, LaunchTemplateId, InstanceIds, VpcEndpointIds, Resources } = input;
  const ids = [
    GroupId ?? NetworkInterfaceId ?? VolumeId ?? LaunchTemplateId ?? InstanceIds ?? VpcEndpointIds ?? Resources,
  ].flat();
  return ids.map((id) => on(aws[EC2_TABLES[id.split('-')[0]]], id));
}

function fileSystems(aws, action, operation, input) {
  const service = action.split(':')[0];
  const via = { 'aws:CalledVia': [`${service}.amazonaws.com`] };
  if (operation === 'CreateFileSystem') {
    const arn = aws.arn(service, 'file-system/fs-new');
    const context = requesting(tagMap(input.Tags));
    const tagging = need(`${service}:TagResource`, arn, { ...context, [`${service}:CreateAction`]: operation });
    if (service !== 'fsx')
      return [need(action, '*', context), tagging, linking(aws, service, 'AWSServiceRoleForAmazonElasticFileSystem')];
    const own = [need(action, arn, context), tagging, linking(aws, 'fsx', 'AWSServiceRoleForAmazonFSx')];
    const network = [
      need('ec2:GetSecurityGroupsForVpc', aws.arn('ec2', `vpc/${aws.subnets.get(input.SubnetIds[0]).vpcId}`)),
      ...each('ec2', ['DescribeSubnets', 'DescribeVpcs', 'DescribeSecurityGroups']),
    ];
    const bucket = input.LustreConfiguration?.ImportPath?.split('/')[2];
    if (!bucket) return [...own, ...network];
    const importer = linking(aws, 's3.data-source.lustre.fsx', 'AWSServiceRoleForFSxS3Access_fs-new');
    return [
      ...[...own, ...network, importer],
      ...['AttachRolePolicy', 'PutRolePolicy'].map((it) => need(`iam:${it}`, importer.resource)),
      ...['GetBucketAcl', 'GetBucketLocation', 'ListBucket'].map((it) =>
        need(`s3:${it}`, `arn:aws:s3:::${bucket}`, via),
      ),
      ...['GetObject', 'PutObject'].map((it) => need(`s3:${it}`, `arn:aws:s3:::${bucket}/key`, via)),
    ];
  }
  if (service === 'fsx' && operation.startsWith('Describe')) return [need(action)];
  const target = aws.mountTargets.ever(input.MountTargetId);
  const id = input.FileSystemId ?? target?.systemId ?? '*';
  const own = need(
    action,
    aws.arn(service, `file-system/${id}`),
    tagged(aws.lustres.ever(id) ?? aws.fileSystems.ever(id)),
  );
  if (operation === 'DeleteMountTarget')
    return [own, need('ec2:DeleteNetworkInterface', aws.arn('ec2', `network-interface/${target?.interfaceId}`), via)];
  if (operation !== 'CreateMountTarget') return [own];
  const touched = [
    `subnet/${input.SubnetId}`,
    ...input.SecurityGroups.map((group) => `security-group/${group}`),
    'network-interface/new',
  ];
  return [
    own,
    ...each('ec2', ['DescribeSubnets', 'DescribeNetworkInterfaces']),
    ...touched.map((it) => need('ec2:CreateNetworkInterface', aws.arn('ec2', it), via)),
  ];
}

function s3(_, __, operation, { Bucket, Key, VersionId, Prefix, Delete, CopySource, IfMatch }) {
  const action = `s3:${S3_ACTIONS[operation] ?? operation}${VersionId ? 'Version' : ''}`;
  const keys = Delete?.Objects.map((object) => object.Key) ?? (Key ? [Key] : []);
  if (!keys.length) return [need(action, `arn:aws:s3:::${Bucket}`, Prefix ? { 's3:prefix': Prefix } : {})];
  const reads = [IfMatch && !VersionId && `${Bucket}/${Key}`, CopySource && decodeURIComponent(CopySource)].filter(
    Boolean,
  );
  return [
    ...keys.map((key) => need(action, `arn:aws:s3:::${Bucket}/${key}`)),
    ...reads.map((path) => need('s3:GetObject', `arn:aws:s3:::${path}`)),
  ];
}

const unlessListing = (needs) => (aws, action, operation, input) =>
  /^(Describe|List)/.test(operation) ? [need(action)] : [needs(aws, action, input)].flat();
const anywhere = (_, action) => [need(action)];

const BY_SERVICE = {
  eks,
  ec2,
  s3,
  fsx: fileSystems,
  elasticfilesystem: fileSystems,
  autoscaling: unlessListing((aws, action, { AutoScalingGroupName, InstanceId }) => {
    const name = AutoScalingGroupName ?? groupOfInstance(aws, InstanceId)?.id;
    const group = aws.scalingGroups.ever(name ?? aws.instances.ever(InstanceId)?.tags['aws:autoscaling:groupName']);
    return need(action, group.arn, tagged(group));
  }),
  elasticloadbalancing: unlessListing((aws, action, { LoadBalancerName, LoadBalancerArn, TargetGroupArn }) => {
    const id = LoadBalancerName ?? LoadBalancerArn ?? TargetGroupArn;
    const record = aws.classicBalancers.ever(id) ?? aws.balancers.ever(id) ?? aws.targetGroups.ever(id);
    return need(action, LoadBalancerName ? aws.arn('elasticloadbalancing', `loadbalancer/${id}`) : id, tagged(record));
  }),
  logs: unlessListing((aws, action, { logGroupName }) => need(action, aws.arn('logs', `log-group:${logGroupName}`))),
  scheduler: unlessListing((aws, action, { GroupName = 'default', Name, Target }) => [
    need(action, aws.arn('scheduler', `schedule/${GroupName}/${Name}`)),
    ...(Target ? [passing(Target.RoleArn, 'scheduler')] : []),
  ]),
  ecr: (aws, action, _, { registryId = aws.account, repositoryName }) => [
    need(action, `arn:aws:ecr:${aws.region}:${registryId}:repository/${repositoryName}`),
  ],
  secretsmanager: (aws, action, _, { SecretId: id }) => [
    need(action, id.startsWith('arn:') ? id : aws.arn('secretsmanager', `secret:${id}-AbCdEf`)),
  ],
  dynamodb: (aws, action, _, { TableName, RequestItems = {}, IndexName }) =>
    (TableName ? [TableName] : Object.keys(RequestItems)).map((table) =>
      need(action, aws.arn('dynamodb', `table/${table}${IndexName ? `/index/${IndexName}` : ''}`)),
    ),
  states: (_, action, __, input) => [need(action, input.executionArn ?? input.stateMachineArn)],
  sns: (_, action, __, { TopicArn }) => [need(action, TopicArn)],
  events: (aws, action, _, { Entries }) =>
    Entries.map(({ EventBusName = 'default' }) => need(action, aws.arn('events', `event-bus/${EventBusName}`))),
  servicequotas: anywhere,
  pricing: anywhere,
  lambda: anywhere,
  sts: () => [],
};

/** Each `{action, resource, context}` that must be allowed for a call. `aws` is the simulated account's state. */
export function needsOf(aws, service, operation, input) {
  const prefix = prefixOf(service);
  return BY_SERVICE[prefix](aws, `${prefix}:${operation}`, operation, input);
}
