import * as classic from '@aws-sdk/client-elastic-load-balancing';
import * as v2 from '@aws-sdk/client-elastic-load-balancing-v2';
import { deploymentOf } from '../../../runtime/deployment.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { type TagList, tagsOf } from '../tags.ts';
import { BALANCER_CONTROLLER_TAG, ownedByClusterTag } from './links.ts';
import type { Found } from './pass.ts';

/** The most that one DescribeTags call takes. */
const BATCH = 20;

type Tagged = { id?: string; Tags?: TagList };

/** These services cannot filter by tag, so the tags of everything in the VPC are read. */
async function madeBy(
  clusters: string[],
  ids: string[],
  describe: (ids: string[]) => Promise<Tagged[]>,
): Promise<string[]> {
  const tagged: Tagged[] = [];
  for (let start = 0; start < ids.length; start += BATCH)
    tagged.push(...(await describe(ids.slice(start, start + BATCH))));
  return tagged.flatMap(({ id, Tags }) => {
    const tags = tagsOf(Tags);
    const linked = clusters.some(
      (cluster) => tags[ownedByClusterTag(cluster)] === 'owned' || tags[BALANCER_CONTROLLER_TAG] === cluster,
    );
    return id && linked ? [id] : [];
  });
}

function arnsMadeBy(world: World, clusters: string[], arns: string[]): Promise<string[]> {
  return madeBy(clusters, arns, async (ResourceArns) => {
    const answer = await world.aws(v2.ElasticLoadBalancingV2Client).send(new v2.DescribeTagsCommand({ ResourceArns }));
    return (answer.TagDescriptions ?? []).map(({ ResourceArn, Tags }) => ({ id: ResourceArn, Tags }));
  });
}

async function findClassic(world: World, clusters: string[]): Promise<Found[]> {
  const client = world.aws(classic.ElasticLoadBalancingClient);
  const { vpcId } = deploymentOf(world);
  const all = await everyPage(
    classic.paginateDescribeLoadBalancers({ client }, {}),
    (page) => page.LoadBalancerDescriptions,
  );
  const names = all.filter(({ VPCId }) => VPCId === vpcId).map(({ LoadBalancerName = '' }) => LoadBalancerName);
  const ours = await madeBy(clusters, names, async (LoadBalancerNames) => {
    const { TagDescriptions = [] } = await client.send(new classic.DescribeTagsCommand({ LoadBalancerNames }));
    return TagDescriptions.map(({ LoadBalancerName, Tags }) => ({ id: LoadBalancerName, Tags }));
  });
  return ours.map((id) => ({
    id,
    remove: () => client.send(new classic.DeleteLoadBalancerCommand({ LoadBalancerName: id })),
  }));
}

async function findCurrent(world: World, clusters: string[]): Promise<Found[]> {
  const client = world.aws(v2.ElasticLoadBalancingV2Client);
  const { vpcId } = deploymentOf(world);
  const all = await everyPage(v2.paginateDescribeLoadBalancers({ client }, {}), (page) => page.LoadBalancers);
  const arns = all.filter(({ VpcId }) => VpcId === vpcId).map(({ LoadBalancerArn = '' }) => LoadBalancerArn);
  return (await arnsMadeBy(world, clusters, arns)).map((id) => ({
    id,
    remove: () => client.send(new v2.DeleteLoadBalancerCommand({ LoadBalancerArn: id })),
  }));
}

/** The load balancers that Services and Ingresses of these clusters made. */
export function findLoadBalancers(world: World, clusters: string[]): Promise<Found[]>[] {
  return clusters.length === 0 ? [] : [findClassic(world, clusters), findCurrent(world, clusters)];
}

export async function findTargetGroups(world: World, clusters: string[]): Promise<Found[]> {
  if (clusters.length === 0) return [];
  const client = world.aws(v2.ElasticLoadBalancingV2Client);
  const { vpcId } = deploymentOf(world);
  const all = await everyPage(v2.paginateDescribeTargetGroups({ client }, {}), (page) => page.TargetGroups);
  const arns = all.filter(({ VpcId }) => VpcId === vpcId).map(({ TargetGroupArn = '' }) => TargetGroupArn);
  return (await arnsMadeBy(world, clusters, arns)).map((id) => ({
    id,
    remove: () => client.send(new v2.DeleteTargetGroupCommand({ TargetGroupArn: id })),
  }));
}
