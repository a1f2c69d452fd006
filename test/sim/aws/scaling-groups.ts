import { stopMeter } from './bill.ts';
import { isUp, terminate } from './ec2/instances.ts';
import { launchInstance } from './ec2/launch.ts';

export const TERMINATE_HOOK = 'Terminate-LC-Hook';
const MARKETS = { 'on-demand': 'On-Demand', spot: 'Spot', 'capacity-block': 'Capacity Block' };

/** Members that count towards the desired capacity. */
export const serving = (group) => group.members.filter((member) => member.lifecycle === 'InService');

/** The group that EKS makes for a node group. `onLaunch`, `onFailure` and `onShrink` report back to EKS. */
export function addScalingGroup(aws, fields) {
  const state = {
    members: [],
    activities: [],
    suspended: new Set(),
    hooks: new Set(['Launch-LC-Hook', TERMINATE_HOOK]),
  };
  const group = aws.scalingGroups.add({ ...state, ...fields });
  reconcile(aws, group);
  return group;
}

function record(aws, group, activity) {
  const now = new Date(aws.clock.now());
  const whole = { ActivityId: aws.newUuid(), AutoScalingGroupName: group.id, StartTime: now, EndTime: now };
  group.activities.unshift({
    ...whole,
    StatusCode: 'Successful',
    Progress: 100,
    Cause: 'The desired and actual capacity differed.',
    ...activity,
  });
  return group.activities[0];
}

function launchIn(aws, group, subnetId) {
  const Details = JSON.stringify({ 'Subnet ID': subnetId, 'Availability Zone': aws.subnets.get(subnetId).zone });
  const refusal = aws.launchRefusals.get(group.launch.type.name);
  if (refusal && refusal.times-- > 0) {
    const { status: StatusCode, message: StatusMessage } = refusal;
    const Description = `Launching a new EC2 instance.  Status Reason: ${StatusMessage}`;
    record(aws, group, { StatusCode, StatusMessage, Description, Details });
    group.onFailure({}, StatusMessage);
    return false;
  }
  try {
    const instance = launchInstance(aws, group.launch, subnetId, {
      ...group.tags,
      'aws:autoscaling:groupName': group.id,
    });
    instance.lifecycle = 'InService';
    // Auto Scaling learns of a termination through EC2 only at its next health check.
    instance.onTerminate = () => aws.after(aws.seconds.healthCheck, () => dropUnhealthy(aws, group, instance));
    instance.onTerminated = () => {
      dropUnhealthy(aws, group, instance);
      group.members = group.members.filter((member) => member !== instance);
      group.onShrink();
    };
    group.members.push(instance);
    record(aws, group, { Description: `Launching a new EC2 instance: ${instance.id}`, Details });
    group.onLaunch(instance);
    return true;
  } catch (error) {
    if (!error.$metadata) throw error;
    const StatusMessage = `Could not launch ${MARKETS[group.launch.market]} Instances. ${error.name} - ${error.message}. Launching EC2 instance failed.`;
    const Description = `Launching a new EC2 instance.  Status Reason: ${StatusMessage}`;
    record(aws, group, { StatusCode: 'Failed', StatusMessage, Description, Details });
    group.onFailure(error, StatusMessage);
    return false;
  }
}

/** Zones are kept in balance: the emptiest is tried first. */
function launchOne(aws, group) {
  const load = (subnetId) => group.members.filter((member) => member.subnetId === subnetId).length;
  return group.subnetIds.toSorted((a, b) => load(a) - load(b)).some((subnetId) => launchIn(aws, group, subnetId));
}

function dropUnhealthy(aws, group, instance) {
  if (instance.lifecycle !== 'InService') return;
  instance.lifecycle = 'Terminating';
  const Cause =
    'An instance was taken out of service in response to an EC2 health check indicating it has been terminated or stopped.';
  record(aws, group, { Description: `Terminating EC2 instance: ${instance.id}`, Cause });
  reconcile(aws, group);
}

/** Ends a wait in the hook. */
export function proceed(aws, instance, drained = false) {
  instance.lifecycle = 'Terminating:Proceed';
  terminate(aws, instance, { drained });
}

/** With EKS's hook in place the instance runs on, and is billed, while its node is drained. */
export function retire(aws, group, instance) {
  if (group.hooks.has(TERMINATE_HOOK) && isUp(instance)) {
    instance.lifecycle = 'Terminating:Wait';
    const wait = aws.seconds.billedAfterNodeGroupDelete;
    stopMeter(aws, instance.meter, wait);
    if (instance.node) aws.events.emit('node-cordoned', instance.node);
    aws.after(wait, () => proceed(aws, instance, true));
  } else proceed(aws, instance);
  const Description = `Terminating EC2 instance: ${instance.id}`;
  return record(aws, group, { Description, StatusCode: 'InProgress', Progress: 0, EndTime: undefined });
}

/** Brings the group to its desired capacity. On scaling in it is the group that picks, and it picks the oldest. */
export function reconcile(aws, group) {
  if (!aws.scalingGroups.holds(group)) return;
  const surplus = serving(group).length - group.desired;
  if (surplus > 0 && !group.suspended.has('Terminate')) {
    const unprotected = serving(group).filter((member) => !member.protected);
    for (const member of unprotected.slice(0, surplus)) retire(aws, group, member);
  }
  if (group.suspended.has('Launch')) return;
  for (let missing = -surplus; missing > 0; missing--) {
    if (launchOne(aws, group)) continue;
    if (group.retrying) return;
    group.retrying = true;
    aws.after(aws.seconds.launchRetry, () => {
      group.retrying = false;
      reconcile(aws, group);
    });
    return;
  }
}
