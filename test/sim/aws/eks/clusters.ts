import { copy } from '../../copy.ts';
import { startMeter, stopMeter } from '../bill.ts';
import { addInterface, releaseInterfaces } from '../ec2/interfaces.ts';
import { addSecurityGroup, isPinned } from '../ec2/security-groups.ts';
import { awsError } from '../errors.ts';
import { writeLog } from '../logs.ts';
import { CLUSTER_QUOTA, quotaValue } from '../service-quotas.ts';
import { addAccessEntry, CLUSTER_ADMIN } from './access.ts';
import { checkRole, eksTags, idempotent, inUse, invalidParameter, invalidRequest, listing, need } from './requests.ts';

const DEFAULT_VERSION = '1.36';
const VERSIONS = {
  1.37: 'STANDARD_SUPPORT',
  1.36: 'STANDARD_SUPPORT',
  1.35: 'STANDARD_SUPPORT',
  1.34: 'EXTENDED_SUPPORT',
  1.33: 'EXTENDED_SUPPORT',
  1.32: 'EXTENDED_SUPPORT',
  1.31: 'UNSUPPORTED',
};
const USD_AN_HOUR = { STANDARD_SUPPORT: 0.1, EXTENDED_SUPPORT: 0.6 };
const REFUSED_ZONES = ['use1-az3', 'usw1-az2', 'cac1-az3'];

function checkNetwork(aws, { subnetIds = [], securityGroupIds = [], ...access }) {
  const subnets = subnetIds.map((id) => {
    if (!aws.subnets.has(id)) throw invalidParameter(`The subnet ID '${id}' does not exist`);
    return aws.subnets.get(id);
  });
  if (new Set(subnets.map((subnet) => subnet.zone)).size < 2) {
    throw invalidParameter('Subnets specified must be in at least two different AZs');
  }
  const refused = subnets.find((subnet) => REFUSED_ZONES.includes(subnet.zoneId));
  if (refused) {
    throw awsError(
      'UnsupportedAvailabilityZoneException',
      `EKS does not support creating control plane instances in ${refused.zone}`,
    );
  }
  const { vpcId } = subnets[0];
  if (subnets.some((subnet) => subnet.vpcId !== vpcId)) throw invalidParameter('Subnets must belong to the same VPC');
  const foreign = securityGroupIds.find((id) => aws.securityGroups.find(id)?.vpcId !== vpcId);
  if (foreign) throw invalidParameter(`The security group '${foreign}' does not exist in the subnets' VPC`);
  const { endpointPublicAccess = true, endpointPrivateAccess = false, publicAccessCidrs = [] } = access;
  if (!endpointPublicAccess && !endpointPrivateAccess) {
    throw invalidParameter('Private and public endpoint access cannot both be false');
  }
  const cidrs = publicAccessCidrs.length ? publicAccessCidrs : ['0.0.0.0/0'];
  return copy({
    vpcId,
    subnetIds,
    securityGroupIds,
    endpointPublicAccess,
    endpointPrivateAccess,
    publicAccessCidrs: cidrs,
  });
}

const isLogging = (cluster) => cluster.logging?.clusterLogging?.some((entry) => entry.enabled && entry.types?.length);
const flushLogs = (aws, cluster) => isLogging(cluster) && writeLog(aws, `/aws/eks/${cluster.id}/cluster`, cluster.id);
const summary = ({ id, endpoint, version }) => ({ name: id, endpoint, version });

/** The cluster's own tags reach neither its security group nor its interfaces. */
function addClusterNetwork(aws, cluster) {
  const name = `eks-cluster-sg-${cluster.id}-${aws.serial}`;
  const tags = { Name: name, [`kubernetes.io/cluster/${cluster.id}`]: 'owned', 'aws:eks:cluster-name': cluster.id };
  const group = addSecurityGroup(aws, { name, tags, vpcId: cluster.vpc.vpcId, cluster: cluster.id });
  group.rules.push(...[false, true].map((egress) => ({ egress, protocol: '-1', group: group.id, createdAt: 0 })));
  cluster.groupId = group.id;
  cluster.groups = [group.id, ...cluster.vpc.securityGroupIds];
  for (const subnetId of cluster.vpc.subnetIds.slice(0, 2)) {
    const description = `Amazon EKS ${cluster.id}`;
    addInterface(aws, { subnetId, groups: cluster.groups, owner: cluster.arn, cluster: cluster.id, description });
  }
}

export function activate(aws, cluster) {
  if (cluster.status !== 'CREATING') return;
  cluster.status = 'ACTIVE';
  cluster.endpoint = aws.endpoint?.server ?? `https://${cluster.serial}.${aws.region}.eks.invalid`;
  cluster.authority = aws.endpoint?.certificateAuthority ?? btoa(`certificate of ${cluster.id}`);
  if (cluster.access.bootstrapClusterCreatorAdminPermissions && cluster.creator) {
    const policies = [{ policyArn: CLUSTER_ADMIN, accessScope: { type: 'cluster' }, effectiveAt: 0 }];
    addAccessEntry(aws, cluster.id, cluster.creator, { policies, effectiveAt: 0 });
  }
  flushLogs(aws, cluster);
  aws.events.emit('cluster-active', summary(cluster));
}

function remove(aws, cluster) {
  aws.clusters.delete(cluster.id);
  stopMeter(aws, cluster.meter);
  for (const table of [aws.accessEntries, aws.addons, aws.podIdentities]) {
    for (const child of table.all((it) => it.cluster === cluster.id)) table.delete(child.id);
  }
  releaseInterfaces(aws, cluster.arn);
  // EKS tries once. A group that something still holds outlives the cluster.
  if (!isPinned(aws, cluster.groupId)) aws.securityGroups.delete(cluster.groupId);
  flushLogs(aws, cluster);
  aws.events.emit('cluster-deleted', summary(cluster));
}

/** An update of EKS's own, during which the cluster cannot be deleted. */
export function updateCluster(aws, name, seconds) {
  const cluster = need(aws.clusters, name);
  cluster.status = 'UPDATING';
  aws.after(seconds, () => {
    cluster.status = 'ACTIVE';
  });
}

const view = (cluster) => ({
  name: cluster.id,
  arn: cluster.arn,
  createdAt: new Date(cluster.createdAt),
  version: cluster.version,
  platformVersion: 'eks.1',
  status: cluster.status,
  endpoint: cluster.endpoint,
  certificateAuthority: { data: cluster.authority },
  roleArn: cluster.roleArn,
  resourcesVpcConfig: { ...cluster.vpc, clusterSecurityGroupId: cluster.endpoint && cluster.groupId },
  kubernetesNetworkConfig: { ipFamily: 'ipv4', serviceIpv4Cidr: cluster.serviceCidr },
  accessConfig: { authenticationMode: cluster.access.authenticationMode },
  logging: cluster.logging,
  deletionProtection: cluster.deletionProtection,
  health: { issues: cluster.issues },
  tags: { ...cluster.tags },
});

function create(aws, input, caller) {
  const { name, version = DEFAULT_VERSION } = input;
  if (!/^[0-9A-Za-z][\w-]{0,99}$/.test(name)) throw invalidParameter(`The cluster name ${name} is not valid`);
  if (aws.clusters.has(name)) throw inUse(`Cluster already exists with name: ${name}`);
  const usdPerHour = USD_AN_HOUR[VERSIONS[version]];
  if (!usdPerHour) throw invalidParameter(`unsupported Kubernetes version ${version}`);
  if (VERSIONS[version] === 'EXTENDED_SUPPORT' && input.upgradePolicy?.supportType === 'STANDARD') {
    throw invalidParameter(`Kubernetes version ${version} is only available with the EXTENDED support type`);
  }
  checkRole(aws, input.roleArn);
  if (aws.clusters.size >= quotaValue(aws, CLUSTER_QUOTA)) {
    throw awsError('ResourceLimitExceededException', 'You have reached the limit of clusters in this account');
  }
  const cluster = aws.clusters.add({
    id: name,
    cluster: name,
    arn: aws.arn('eks', `cluster/${name}`),
    version,
    status: 'CREATING',
    roleArn: input.roleArn,
    creator: caller?.roleArn,
    vpc: checkNetwork(aws, input.resourcesVpcConfig ?? {}),
    serviceCidr: input.kubernetesNetworkConfig?.serviceIpv4Cidr ?? '172.20.0.0/16',
    access: {
      authenticationMode: 'CONFIG_MAP',
      bootstrapClusterCreatorAdminPermissions: true,
      ...copy(input.accessConfig),
    },
    bootstrapped: input.bootstrapSelfManagedAddons ?? true,
    logging: copy(input.logging),
    deletionProtection: input.deletionProtection ?? false,
    issues: [],
    tags: eksTags(input.tags),
  });
  cluster.meter = startMeter(aws, { type: 'cluster', id: name, tags: cluster.tags, usdPerHour });
  addClusterNetwork(aws, cluster);
  const fails = aws.fails('cluster');
  aws.after(aws.seconds.controlPlaneCreate, () => {
    if (!fails) return activate(aws, cluster);
    cluster.status = 'FAILED';
    cluster.issues = [
      { code: 'InternalFailure', message: 'The control plane could not be provisioned', resourceIds: [] },
    ];
  });
  return { cluster: view(cluster) };
}

function taggedAt(aws, arn) {
  const tables = [aws.clusters, aws.nodeGroups, aws.addons, aws.accessEntries, aws.podIdentities];
  const [record] = tables.flatMap((table) => table.all((it) => it.arn === arn));
  if (!record) throw awsError('NotFoundException', `Resource was not found: ${arn}`, 404);
  return record;
}

export const operations = {
  DescribeClusterVersions(aws, input) {
    const { defaultOnly, includeAll, clusterVersions, versionStatus } = input;
    const versions = Object.entries(VERSIONS).filter(
      ([version, status]) =>
        (!defaultOnly || version === DEFAULT_VERSION) &&
        (!clusterVersions?.length || clusterVersions.includes(version)) &&
        (versionStatus ? status === versionStatus : includeAll || status !== 'UNSUPPORTED'),
    );
    return listing(aws, versions, input, 'clusterVersions', ([clusterVersion, status]) => ({
      clusterVersion,
      clusterType: 'eks',
      defaultVersion: clusterVersion === DEFAULT_VERSION,
      versionStatus: status,
      kubernetesPatchVersion: `${clusterVersion}.1`,
    }));
  },

  CreateCluster: (aws, input, caller) => idempotent(aws, 'CreateCluster', input, () => create(aws, input, caller)),
  DescribeCluster: (aws, { name }) => ({ cluster: view(need(aws.clusters, name)) }),
  ListClusters: (aws, input) => listing(aws, aws.clusters.visible(), input, 'clusters', (cluster) => cluster.id),

  DeleteCluster(aws, { name }) {
    const cluster = need(aws.clusters, name);
    if (['CREATING', 'UPDATING'].includes(cluster.status)) {
      throw inUse(`Cannot delete because cluster ${name} currently has an update in progress`);
    }
    if (cluster.deletionProtection) throw invalidRequest('Cluster has deletion protection enabled');
    if (aws.nodeGroups.all((group) => group.cluster === name).length) throw inUse('Cluster has nodegroups attached');
    if (cluster.status !== 'DELETING') aws.after(aws.seconds.controlPlaneDelete, () => remove(aws, cluster));
    cluster.status = 'DELETING';
    return { cluster: view(cluster) };
  },

  TagResource(aws, { resourceArn, tags }) {
    Object.assign(taggedAt(aws, resourceArn).tags, eksTags(tags));
    return {};
  },

  UntagResource(aws, { resourceArn, tagKeys }) {
    const { tags } = taggedAt(aws, resourceArn);
    for (const key of tagKeys) delete tags[key];
    return {};
  },

  ListTagsForResource: (aws, { resourceArn }) => ({ tags: taggedAt(aws, resourceArn).tags }),
};
