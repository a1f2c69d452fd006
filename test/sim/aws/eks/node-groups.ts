import { isUp } from '../ec2/instances.ts';
import { awsError } from '../errors.ts';
import { addScalingGroup, reconcile, serving } from '../scaling-groups.ts';
import { addAccessEntry } from './access.ts';
import { checkLabels, checkScaling, resolveLaunch } from './node-group-rules.ts';
import { boot } from './nodes.ts';
import {
  checkRole,
  childrenOf,
  eksTags,
  idempotent,
  inUse,
  invalidParameter,
  invalidRequest,
  listing,
  needActive,
  needChild,
} from './requests.ts';

const MAX_GROUPS = 30;
/** EKS empties a Capacity Block's node group this long before the block ends. */
const BLOCK_MARGIN_SECONDS = 40 * 60;

/** EKS does not check that the nodes of a Capacity Block have joined. */
function settle(group) {
  if (group.status !== 'CREATING' || !group.scaling) return;
  const joined = serving(group.scaling).filter((instance) => instance.node && isUp(instance));
  if (joined.length >= group.scaling.desired || group.capacityType === 'CAPACITY_BLOCK') group.status = 'ACTIVE';
}

/** The cause of a failed launch is only in the message, beside an issue that misleads. */
function failIfCreating(aws, group) {
  settle(group);
  if (group.status !== 'CREATING') return;
  const { launchFailure, scaling } = group;
  const short = launchFailure && serving(scaling).length < scaling.desired;
  if (short && aws.clock.now() < group.createdAt + aws.seconds.launchTimeout * 1000) {
    return aws.after(aws.seconds.launchTimeout - aws.seconds.joinTimeout, () => failIfCreating(aws, group));
  }
  const resourceIds = [scaling.id];
  const notJoined = {
    code: 'NodeCreationFailure',
    message: 'Instances failed to join the kubernetes cluster',
    resourceIds,
  };
  group.status = 'CREATE_FAILED';
  group.issues = short ? [{ ...launchFailure, resourceIds }, notJoined] : [notJoined];
}

function scaleToZero(aws, scaling) {
  for (const member of scaling.members) member.protected = false;
  Object.assign(scaling, { min: 0, desired: 0 }).suspended.delete('Terminate');
  reconcile(aws, scaling);
}

/** EKS launches from its own copy of the template. The node group's tags reach neither that nor the instances. */
export function provision(aws, group) {
  if (group.status !== 'CREATING' || group.scaling) return;
  const { cluster, name, launch } = group;
  const own = { 'eks:cluster-name': cluster, 'eks:nodegroup-name': name };
  const uuid = aws.newUuid();
  group.ownTemplate = aws.templates.add({
    id: aws.newId('lt'),
    name: `eks-${uuid}`,
    versions: [launch.data],
    cluster,
    tags: { ...own },
  });
  const id = `eks-${name}-${uuid}`;
  group.scaling = addScalingGroup(aws, {
    id,
    arn: aws.arn('autoscaling', `autoScalingGroup:${uuid}:autoScalingGroupName/${id}`),
    cluster,
    launch,
    ...group.size,
    subnetIds: group.subnets,
    rebalance: true,
    tags: {
      ...own,
      [`kubernetes.io/cluster/${cluster}`]: 'owned',
      [`k8s.io/cluster-autoscaler/${cluster}`]: 'owned',
      'k8s.io/cluster-autoscaler/enabled': 'true',
    },
    onLaunch(instance) {
      instance.tags['aws:eks:cluster-name'] = cluster;
      boot(aws, instance, group, () => settle(group));
    },
    onFailure(error, message) {
      const code = error.name === 'VcpuLimitExceeded' ? 'InstanceLimitExceeded' : 'AsgInstanceLaunchFailures';
      group.launchFailure = { code, message };
    },
    onShrink() {
      settle(group);
      removeIfEmpty(aws, group);
    },
  });
  settle(group);
  aws.after(aws.seconds.joinTimeout, () => failIfCreating(aws, group));
  const reserved = launch.data.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId;
  const { block, endsAt } = aws.reservations.get(reserved) ?? {};
  if (block && endsAt) {
    const seconds = (endsAt - aws.clock.now()) / 1000 - BLOCK_MARGIN_SECONDS;
    aws.after(Math.max(0, seconds), () => scaleToZero(aws, group.scaling));
  }
}

function removeIfEmpty(aws, group) {
  if (!group.overdue || group.scaling?.members.length || !aws.nodeGroups.holds(group)) return;
  aws.nodeGroups.delete(group.id);
  aws.scalingGroups.delete(group.scaling?.id);
  aws.templates.delete(group.ownTemplate?.id);
  if (!aws.nodeGroups.all((other) => other.cluster === group.cluster && other.nodeRole === group.nodeRole).length) {
    aws.accessEntries.delete(`${group.cluster}/${group.nodeRole}`);
  }
}

function view(group) {
  const { min, max, desired } = group.scaling ?? group.size;
  return {
    nodegroup: {
      nodegroupName: group.name,
      nodegroupArn: group.arn,
      clusterName: group.cluster,
      version: group.version,
      releaseVersion: group.launch.data.ImageId ?? `${group.version}.1-20261201`,
      createdAt: new Date(group.createdAt),
      status: group.status,
      capacityType: group.capacityType,
      scalingConfig: { minSize: min, maxSize: max, desiredSize: desired },
      instanceTypes: group.instanceTypes,
      subnets: group.subnets,
      amiType: group.launch.image.amiType,
      nodeRole: group.nodeRole,
      labels: group.labels,
      taints: group.taints,
      resources: group.scaling && { autoScalingGroups: [{ name: group.scaling.id }] },
      health: { issues: group.issues },
      launchTemplate: group.template,
      tags: { ...group.tags },
    },
  };
}

function create(aws, input) {
  const { clusterName, nodegroupName: name, nodeRole } = input;
  const cluster = needActive(aws, clusterName);
  if (cluster.status === 'UPDATING') throw invalidRequest(`Cluster '${clusterName}' is not in ACTIVE status`);
  if (!/^[0-9A-Za-z][\w-]{0,62}$/.test(name)) throw invalidParameter(`The node group name ${name} is not valid`);
  const id = `${clusterName}/${name}`;
  if (aws.nodeGroups.has(id)) throw inUse(`NodeGroup already exists with name ${name} and cluster name ${clusterName}`);
  if (aws.nodeGroups.all((other) => other.cluster === clusterName).length >= MAX_GROUPS) {
    throw awsError('ResourceLimitExceededException', `A cluster can have at most ${MAX_GROUPS} managed node groups`);
  }
  checkRole(aws, nodeRole);
  const group = aws.nodeGroups.add({
    id,
    arn: aws.arn('eks', `nodegroup/${id}/${aws.newUuid()}`),
    cluster: clusterName,
    name,
    nodeRole,
    version: cluster.version,
    status: 'CREATING',
    issues: [],
    capacityType: input.capacityType ?? 'ON_DEMAND',
    instanceTypes: input.instanceTypes?.slice(),
    size: checkScaling(aws, input.scalingConfig ?? { minSize: 1, maxSize: 2, desiredSize: 2 }),
    ...checkLabels(input),
    ...resolveLaunch(aws, cluster, input),
    subnets: input.subnets.slice(),
    tags: eksTags(input.tags),
  });
  if (!aws.accessEntries.has(`${clusterName}/${nodeRole}`))
    addAccessEntry(aws, clusterName, nodeRole, { kind: 'EC2_LINUX' });
  aws.after(aws.seconds.autoScalingGroupCreate, () => provision(aws, group));
  return view(group);
}

const groupOf = (aws, input) => needChild(aws, aws.nodeGroups, input.clusterName, input.nodegroupName);

export const operations = {
  CreateNodegroup: (aws, input) => idempotent(aws, 'CreateNodegroup', input, () => create(aws, input)),
  DescribeNodegroup: (aws, input) => view(groupOf(aws, input)),
  ListNodegroups: (aws, input) =>
    listing(aws, childrenOf(aws, aws.nodeGroups, input.clusterName), input, 'nodegroups', (group) => group.name),

  UpdateNodegroupConfig: (aws, input) =>
    idempotent(aws, 'UpdateNodegroupConfig', input, () => {
      const group = groupOf(aws, input);
      if (group.status !== 'ACTIVE') throw inUse('Nodegroup cannot be updated as it is currently not in Active State');
      Object.assign(
        group.scaling,
        checkScaling(aws, { ...view(group).nodegroup.scalingConfig, ...input.scalingConfig }),
      );
      reconcile(aws, group.scaling);
      group.status = 'UPDATING';
      aws.after(aws.seconds.healthCheck, () => {
        if (group.status === 'UPDATING') group.status = 'ACTIVE';
      });
      return { update: { id: aws.newUuid(), status: 'InProgress', type: 'ConfigUpdate' } };
    }),

  DeleteNodegroup(aws, input) {
    const group = groupOf(aws, input);
    if (group.status === 'DELETING') return view(group);
    group.status = 'DELETING';
    // The answer comes before EKS has touched the Auto Scaling group, which until then still replaces instances.
    aws.after(0, () => group.scaling && scaleToZero(aws, group.scaling));
    aws.after(aws.seconds.nodeGroupDelete, () => {
      group.overdue = true;
      removeIfEmpty(aws, group);
    });
    return view(group);
  },
};
