import {
  AutoScalingClient,
  type AutoScalingGroup,
  DeleteLifecycleHookCommand,
  DescribeLifecycleHooksCommand,
  DescribeScalingActivitiesCommand,
  paginateDescribeAutoScalingGroups,
  UpdateAutoScalingGroupCommand,
} from '@aws-sdk/client-auto-scaling';
import { tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { EKS_CLUSTER_TAG, EKS_NODE_GROUP_TAG, tagFilters, tagsOf } from '../tags.ts';

/** By tag, because EKS names a node group's Auto Scaling group only some time after it starts to launch. */
export function listScalingGroups(world: World, cluster: string, nodeGroup?: string): Promise<AutoScalingGroup[]> {
  const Filters = tagFilters({ [EKS_CLUSTER_TAG]: cluster, ...(nodeGroup && { [EKS_NODE_GROUP_TAG]: nodeGroup }) });
  const pages = paginateDescribeAutoScalingGroups({ client: world.aws(AutoScalingClient) }, { Filters });
  return everyPage(pages, (page) => page.AutoScalingGroups);
}

export const nameOf = (group: AutoScalingGroup): string => group.AutoScalingGroupName ?? '';
export const nodeGroupOf = (group: AutoScalingGroup): string => tagsOf(group.Tags)[EKS_NODE_GROUP_TAG] ?? '';

/** The instances that count towards the group's desired capacity. */
export function membersOf(group: AutoScalingGroup | undefined): string[] {
  return (group?.Instances ?? [])
    .filter(({ LifecycleState = '' }) => /^(Pending|InService)/.test(LifecycleState))
    .map(({ InstanceId = '' }) => InstanceId);
}

/** Auto Scaling answers ValidationError for a group that is gone or going, and then it launches nothing either. */
export async function resize(world: World, group: string, size: number): Promise<void> {
  const command = new UpdateAutoScalingGroupCommand({ AutoScalingGroupName: group, MinSize: 0, DesiredCapacity: size });
  await tolerate(world.aws(AutoScalingClient).send(command), 'invalid');
}

/** EKS's hook holds each instance for a drain, which a PodDisruptionBudget can stretch to half an hour. */
export async function removeHooks(world: World, group: string): Promise<void> {
  const client = world.aws(AutoScalingClient);
  const listing = client.send(new DescribeLifecycleHooksCommand({ AutoScalingGroupName: group }));
  for (const { LifecycleHookName } of (await tolerate(listing, 'invalid'))?.LifecycleHooks ?? []) {
    const command = new DeleteLifecycleHookCommand({ AutoScalingGroupName: group, LifecycleHookName });
    await tolerate(client.send(command), 'invalid');
  }
}

/** The message of the group's latest launch that failed. The first page holds the newest activities. */
export async function failedLaunch(world: World, group: string): Promise<string | undefined> {
  const command = new DescribeScalingActivitiesCommand({ AutoScalingGroupName: group });
  const { Activities = [] } = await world.aws(AutoScalingClient).send(command);
  // A launch is Cancelled when EC2 took it and then ended the instance, as it does over an unusable KMS key.
  const failed = Activities.find(
    ({ StatusCode, Description }) =>
      StatusCode === 'Failed' || (StatusCode === 'Cancelled' && Description?.startsWith('Launching')),
  );
  return failed && (failed.StatusMessage ?? failed.Description ?? 'a launch failed');
}
