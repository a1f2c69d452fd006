import { isUp } from './ec2/instances.ts';
import { awsError } from './errors.ts';
import { filterBy, page, tagList } from './requests.ts';
import { proceed, reconcile, retire, TERMINATE_HOOK } from './scaling-groups.ts';

const PROCESSES = [
  'Launch',
  'Terminate',
  'AddToLoadBalancer',
  'AlarmNotification',
  'AZRebalance',
  'HealthCheck',
  'InstanceRefresh',
  'ReplaceUnhealthy',
  'ScheduledActions',
];

/** Auto Scaling has no error of its own for something missing. */
const invalid = (message) => awsError('ValidationError', message);

function need(aws, name) {
  const group = aws.scalingGroups.find(name);
  if (!group) throw invalid(`AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`);
  return group;
}

export const groupOfInstance = (aws, id) =>
  aws.scalingGroups.all((it) => it.members.some((member) => member.id === id))[0];

function memberOf(group, id) {
  const member = group?.members.find((it) => it.id === id);
  if (!member) throw invalid(`Instance Id not found - No managed instance found for instance ID: ${id}`);
  return member;
}

function resize(aws, group, { MinSize: min = group.min, MaxSize: max = group.max, DesiredCapacity }) {
  const desired = DesiredCapacity ?? Math.min(Math.max(group.desired, min), max);
  if (min < 0 || desired < min || desired > max) {
    throw invalid(`Desired capacity:${desired} must be between the specified min size:${min} and max size:${max}`);
  }
  Object.assign(group, { min, max, desired });
  reconcile(aws, group);
  return {};
}

function decrement(group, by) {
  if (group.desired - by < group.min) {
    throw invalid(
      `Currently, desiredSize equals minSize (${group.min}). Terminating instance without replacement will violate group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.`,
    );
  }
  group.desired -= by;
}

const memberView = (member) => ({
  InstanceId: member.id,
  InstanceType: member.type.name,
  AvailabilityZone: member.zone,
  LifecycleState: member.lifecycle,
  HealthStatus: isUp(member) || member.lifecycle === 'InService' ? 'Healthy' : 'Unhealthy',
  ProtectedFromScaleIn: member.protected ?? false,
});

const groupView = (aws, group) => ({
  AutoScalingGroupName: group.id,
  AutoScalingGroupARN: group.arn,
  Status: group.status,
  MinSize: group.min,
  MaxSize: group.max,
  DesiredCapacity: group.desired,
  CapacityRebalance: group.rebalance,
  CreatedTime: new Date(group.createdAt),
  AvailabilityZones: group.subnetIds.map((id) => aws.subnets.get(id).zone),
  VPCZoneIdentifier: group.subnetIds.join(','),
  Instances: group.members.map(memberView),
  SuspendedProcesses: [...group.suspended].map((ProcessName) => ({ ProcessName })),
  Tags: tagList(group.tags).map((tag) => ({ ...tag, ResourceId: group.id, PropagateAtLaunch: true })),
});

function switchProcesses(aws, { AutoScalingGroupName, ScalingProcesses = PROCESSES }, method) {
  const group = need(aws, AutoScalingGroupName);
  const unknown = ScalingProcesses.find((name) => !PROCESSES.includes(name));
  if (unknown) throw invalid(`The process ${unknown} is not valid`);
  for (const name of ScalingProcesses) group.suspended[method](name);
  if (method === 'delete') reconcile(aws, group);
  return {};
}

const waiting = (group) => group.members.filter((member) => member.lifecycle === 'Terminating:Wait');

export const operations = {
  /** Unknown names are left out, not refused. */
  DescribeAutoScalingGroups(aws, { AutoScalingGroupNames: names, Filters, NextToken, MaxRecords = 50 }) {
    const test = filterBy(aws, Filters, { 'tag-value': (it) => Object.values(it.tags) }, 'Auto Scaling groups');
    const groups = aws.scalingGroups.visible((group) => (!names?.length || names.includes(group.id)) && test(group));
    const [found, next] = page(aws, groups, NextToken, MaxRecords);
    return { AutoScalingGroups: found.map((group) => groupView(aws, group)), NextToken: next };
  },

  DescribeAutoScalingInstances(aws, { InstanceIds: ids, NextToken, MaxRecords = 50 }) {
    const members = aws.instances.all((it) => (!ids?.length || ids.includes(it.id)) && groupOfInstance(aws, it.id));
    const [found, next] = page(aws, members, NextToken, MaxRecords);
    const view = (it) => ({ ...memberView(it), AutoScalingGroupName: groupOfInstance(aws, it.id).id });
    return { AutoScalingInstances: found.map(view), NextToken: next };
  },

  /** Newest first. */
  DescribeScalingActivities(aws, { AutoScalingGroupName, NextToken, MaxRecords = 100 }) {
    const [Activities, next] = page(aws, need(aws, AutoScalingGroupName).activities, NextToken, MaxRecords);
    return { Activities, NextToken: next };
  },

  UpdateAutoScalingGroup(aws, input) {
    const group = need(aws, input.AutoScalingGroupName);
    resize(aws, group, input);
    group.rebalance = input.CapacityRebalance ?? group.rebalance;
    return {};
  },

  SetDesiredCapacity: (aws, { AutoScalingGroupName, DesiredCapacity }) =>
    resize(aws, need(aws, AutoScalingGroupName), { DesiredCapacity }),

  /** By force, it terminates its instances past any hook, and goes once they have. */
  DeleteAutoScalingGroup(aws, { AutoScalingGroupName, ForceDelete }) {
    const group = need(aws, AutoScalingGroupName);
    if (group.members.length && !ForceDelete) {
      throw awsError(
        'ResourceInUseFault',
        'You cannot delete an AutoScalingGroup while there are instances still in the group.',
      );
    }
    Object.assign(group, { min: 0, desired: 0, status: 'Delete in progress' });
    for (const member of group.members) proceed(aws, member);
    aws.after(aws.seconds.instanceShutdown, () => aws.scalingGroups.delete(group.id));
    return {};
  },

  SuspendProcesses: (aws, input) => switchProcesses(aws, input, 'add'),
  ResumeProcesses: (aws, input) => switchProcesses(aws, input, 'delete'),

  SetInstanceProtection(aws, { AutoScalingGroupName, InstanceIds, ProtectedFromScaleIn }) {
    const group = need(aws, AutoScalingGroupName);
    if (InstanceIds.length > 50) throw invalid('At most 50 instance IDs can be given');
    for (const member of InstanceIds.map((id) => memberOf(group, id))) member.protected = ProtectedFromScaleIn;
    reconcile(aws, group);
    return {};
  },

  TerminateInstanceInAutoScalingGroup(aws, input) {
    const { InstanceId, InstanceIds, AutoScalingGroupName, ShouldDecrementDesiredCapacity } = input;
    if (InstanceIds && (InstanceId || !AutoScalingGroupName || InstanceIds.length > 100 || !InstanceIds.length)) {
      throw invalid('InstanceIds takes 1 to 100 instances, needs AutoScalingGroupName, and excludes InstanceId');
    }
    const group = InstanceIds ? need(aws, AutoScalingGroupName) : groupOfInstance(aws, InstanceId);
    const members = (InstanceIds ?? [InstanceId]).map((id) => memberOf(group, id));
    if (members.some((member) => member.lifecycle !== 'InService')) {
      throw awsError('ScalingActivityInProgressFault', 'A scaling activity is in progress and blocks this action');
    }
    if (ShouldDecrementDesiredCapacity) decrement(group, members.length);
    const Activities = members.map((member) => retire(aws, group, member));
    reconcile(aws, group);
    return InstanceIds ? { Activities } : { Activity: Activities[0] };
  },

  DetachInstances(aws, { AutoScalingGroupName, InstanceIds = [], ShouldDecrementDesiredCapacity }) {
    const group = need(aws, AutoScalingGroupName);
    if (InstanceIds.length > 20) throw invalid('At most 20 instance IDs can be given');
    const members = InstanceIds.map((id) => memberOf(group, id));
    const busy = members.find((member) => member.lifecycle !== 'InService');
    if (busy) throw invalid(`The instance ${busy.id} is not in InService or Standby.`);
    if (ShouldDecrementDesiredCapacity) decrement(group, members.length);
    for (const member of members) {
      member.lifecycle = 'Detached';
      delete member.tags['aws:autoscaling:groupName'];
    }
    group.members = group.members.filter((member) => !members.includes(member));
    reconcile(aws, group);
    return { Activities: [] };
  },

  DescribeLifecycleHooks: (aws, { AutoScalingGroupName }) => ({
    LifecycleHooks: [...need(aws, AutoScalingGroupName).hooks].map((LifecycleHookName) => ({
      LifecycleHookName,
      AutoScalingGroupName,
      LifecycleTransition: `autoscaling:EC2_INSTANCE_${LifecycleHookName === TERMINATE_HOOK ? 'TERMINATING' : 'LAUNCHING'}`,
      HeartbeatTimeout: 1800,
      DefaultResult: 'CONTINUE',
    })),
  }),

  DeleteLifecycleHook(aws, { AutoScalingGroupName, LifecycleHookName }) {
    const group = need(aws, AutoScalingGroupName);
    if (!group.hooks.delete(LifecycleHookName)) {
      throw invalid(`No Lifecycle Hook found with name '${LifecycleHookName}' for group '${AutoScalingGroupName}'`);
    }
    if (LifecycleHookName === TERMINATE_HOOK) for (const member of waiting(group)) proceed(aws, member);
    return {};
  },

  CompleteLifecycleAction(aws, { AutoScalingGroupName, LifecycleHookName, InstanceId }) {
    const member = waiting(need(aws, AutoScalingGroupName)).find((it) => it.id === InstanceId);
    if (!member || LifecycleHookName !== TERMINATE_HOOK) {
      throw invalid(`No active Lifecycle Action found with instance ID ${InstanceId}`);
    }
    proceed(aws, member);
    return {};
  },
};
