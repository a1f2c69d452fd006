import {
  CloudWatchLogsClient,
  DeleteLogGroupCommand,
  paginateDescribeLogGroups,
} from '@aws-sdk/client-cloudwatch-logs';
import {
  DeleteLaunchTemplateCommand,
  DeletePlacementGroupCommand,
  DeleteSecurityGroupCommand,
  EC2Client,
  RevokeSecurityGroupIngressCommand,
  type SecurityGroup,
} from '@aws-sdk/client-ec2';
import { faultOf, tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { EKS_CLUSTER_TAG, POOL_TAG, tagsOf } from '../tags.ts';
import { deleteInterface } from './attachments.ts';
import { listInterfaces, listPlacementGroups, listSecurityGroups, listTemplates } from './ec2-listings.ts';
import { BALANCER_CONTROLLER_TAG, CLUSTER_GROUP_TAG, type Holder, listOwned, named, OWNED } from './links.ts';
import type { Found } from './pass.ts';

const CNI_MADE_TAG = 'node.k8s.amazonaws.com/createdAt';

/** How far the teardown has come. What is still in use is named, but not deleted. */
export interface Stage {
  nodeGroupsGone: boolean;
  clustersGone: boolean;
}

const once = (ready: boolean, id: string, remove: () => Promise<unknown>): Found =>
  ready ? { id, remove } : { id, detail: 'it goes after what uses it' };

export function findTemplates(holder: Holder, { nodeGroupsGone }: Stage): Promise<Found[]>[] {
  const { world } = holder.run;
  const listings = listOwned(
    holder,
    // EKS keeps a copy of each template.
    [named(EKS_CLUSTER_TAG)],
    (filters) => listTemplates(world, filters),
    ({ Tags }) => Tags,
  );
  return listings.map(async (listing) =>
    (await listing).map(({ LaunchTemplateId: id = '' }) =>
      once(nodeGroupsGone, id, () =>
        world.aws(EC2Client).send(new DeleteLaunchTemplateCommand({ LaunchTemplateId: id })),
      ),
    ),
  );
}

export function findPlacementGroups({ run }: Holder, { nodeGroupsGone }: Stage): Promise<Found[]>[] {
  const { world } = run;
  const listings = listOwned(
    { run, clusters: [] },
    [],
    (filters) => listPlacementGroups(world, filters),
    ({ Tags }) => Tags,
  );
  return listings.map(async (listing) =>
    (await listing).map(({ GroupName: id = '' }) =>
      once(nodeGroupsGone, id, () => world.aws(EC2Client).send(new DeletePlacementGroupCommand({ GroupName: id }))),
    ),
  );
}

/** Frees a group for the next pass, and says what held it. */
async function unpin(world: World, { GroupId = '', IpPermissions = [] }: SecurityGroup): Promise<string> {
  const holders = await listInterfaces(world, [{ Name: 'group-id', Values: [GroupId] }]);
  // A CNI that was not told the cluster's name leaves interfaces whose only link is the group.
  const leaked = holders.filter(({ Status, TagSet }) => Status === 'available' && CNI_MADE_TAG in tagsOf(TagSet));
  await Promise.all(leaked.map((found) => tolerate(deleteInterface(world, found.NetworkInterfaceId), 'missing')));
  if (holders.length > 0) return `it is held by ${holders.map((found) => found.NetworkInterfaceId).join(', ')}`;
  // Two of the run's groups that admit each other would each wait for the other.
  const rules = IpPermissions.flatMap(({ IpProtocol, FromPort, ToPort, UserIdGroupPairs = [] }) =>
    UserIdGroupPairs.filter((pair) => pair.GroupId !== GroupId).map((pair) => ({
      IpProtocol,
      FromPort,
      ToPort,
      UserIdGroupPairs: [{ GroupId: pair.GroupId }],
    })),
  );
  if (rules.length > 0) {
    await world.aws(EC2Client).send(new RevokeSecurityGroupIngressCommand({ GroupId, IpPermissions: rules }));
  }
  return 'a rule of another security group names it';
}

async function deleteSecurityGroup(world: World, group: SecurityGroup): Promise<void> {
  try {
    await world.aws(EC2Client).send(new DeleteSecurityGroupCommand({ GroupId: group.GroupId }));
  } catch (error) {
    throw faultOf(error) === 'busy' ? new Error(await unpin(world, group), { cause: error }) : error;
  }
}

export function findSecurityGroups(holder: Holder, stage: Stage): Promise<Found[]>[] {
  const { world } = holder.run;
  const listings = listOwned(
    holder,
    [OWNED, named(CLUSTER_GROUP_TAG), named(BALANCER_CONTROLLER_TAG)],
    (filters) => listSecurityGroups(world, filters),
    ({ Tags }) => Tags,
  );
  return listings.map(async (listing) =>
    (await listing).flatMap((group) => {
      const tags = tagsOf(group.Tags);
      // EKS copies a cluster's tags to its security group, so that of a cluster which stays can carry the run's.
      const cluster = tags[CLUSTER_GROUP_TAG];
      if (cluster && !holder.clusters.includes(cluster)) return [];
      const ready = POOL_TAG in tags ? stage.nodeGroupsGone : stage.clustersGone;
      return [once(ready, group.GroupId ?? '', () => deleteSecurityGroup(world, group))];
    }),
  );
}

/** Only once the cluster is gone, because until then EKS makes a deleted group again. */
export function findLogGroups({ run, clusters }: Holder, { clustersGone }: Stage): Promise<Found[]>[] {
  const client = run.world.aws(CloudWatchLogsClient);
  const folders = clusters.flatMap((cluster) => [`/aws/eks/${cluster}/`, `/aws/containerinsights/${cluster}/`]);
  return folders.map(async (logGroupNamePrefix) => {
    const groups = await everyPage(
      paginateDescribeLogGroups({ client }, { logGroupNamePrefix }),
      (page) => page.logGroups,
    );
    return groups.map(({ logGroupName: id = '' }) =>
      once(clustersGone, id, () => client.send(new DeleteLogGroupCommand({ logGroupName: id }))),
    );
  });
}
