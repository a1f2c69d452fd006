import { CreatePlacementGroupCommand, EC2Client } from '@aws-sdk/client-ec2';
import { nodeLabels, nodeTaint } from '../../../jobs/placement.ts';
import { poolDisk } from '../../../plan/catalogue.ts';
import type { Pool, PoolNodes } from '../../../plan/plan.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { Run } from '../../target.ts';
import type { ClusterNote } from '../cluster-note.ts';
import { METERS, openNodeMeters } from '../meters.ts';
import { subnetsOf } from '../subnets.ts';
import { poolTags, resourceName, type Tags, tagList } from '../tags.ts';
import { ensureEfaGroup } from './efa-group.ts';
import { efaLayout } from './efa-layout.ts';
import { launchNodes } from './launch.ts';
import type { NodeSpec } from './launch-template.ts';
import { describeAmi, describeReservation } from './named-resources.ts';
import { type Attempt, nodeGroupName, nodesOf } from './pool-notes.ts';

async function customImage(world: World, id: string): Promise<NodeSpec['image']> {
  return { id, rootDevice: (await describeAmi(world, id)).RootDeviceName ?? '' };
}

async function placementGroupOf(world: World, nodes: PoolNodes, name: string, tags: Tags): Promise<string | undefined> {
  // A reservation matches only instances that ask for its own placement group, or for none if it has none.
  if ('id' in nodes.capacity) {
    return (await describeReservation(world, nodes.capacity.id)).PlacementGroupArn?.split('placement-group/')[1];
  }
  if (!nodes.placementGroup) return undefined;
  const command = new CreatePlacementGroupCommand({
    GroupName: name,
    Strategy: 'cluster',
    TagSpecifications: [{ ResourceType: 'placement-group', Tags: tagList(tags) }],
  });
  await tolerate(world.aws(EC2Client).send(command), 'exists');
  return name;
}

/** Asks for a pool's nodes in one zone. False when EKS will not take the request now. */
export async function launchPool(
  run: Run,
  cluster: ClusterNote,
  pool: Pool,
  { number: attempt, zone }: Attempt,
): Promise<boolean> {
  const { world } = run;
  const nodes = nodesOf(pool);
  const { hardware, capacity } = nodes;
  const tags = poolTags(run, pool.id);
  const disk = poolDisk(nodes.diskGiB);
  // A placement group is tied to the zone of its instances, and the template names the group.
  const name = resourceName(run, pool.id, zone);
  const [subnets, image, efaGroup, placementGroup] = await Promise.all([
    subnetsOf(world),
    nodes.ami ? customImage(world, nodes.ami) : undefined,
    nodes.efa ? ensureEfaGroup(run, pool.id) : undefined,
    placementGroupOf(world, nodes, name, tags),
  ]);
  const subnet = subnets.find((candidate) => candidate.zone === zone);
  if (!subnet) throw new PermanentError(`the deployment has no subnet in ${zone}, where pool ${pool.id} is to run`);
  await openNodeMeters(run, METERS.attempt(pool.id, attempt), { hardware, disk, count: pool.count, pool: pool.id });
  return launchNodes(world, cluster, {
    nodeGroup: nodeGroupName(run, pool.id, attempt),
    template: name,
    subnets: [subnet.id],
    count: pool.count,
    spec: {
      hardware,
      capacity,
      disk,
      tags,
      image,
      placementGroup,
      efa: nodes.efa ? efaLayout(hardware) : undefined,
      securityGroups: [deploymentOf(world).storageSecurityGroupId, ...(efaGroup ? [efaGroup] : [])],
      labels: nodeLabels(pool),
      taints: [nodeTaint(pool)],
    },
  });
}
