import { type Cluster, DescribeClusterCommand, EKSClient, paginateListClusters } from '@aws-sdk/client-eks';
import { tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';

export async function describeCluster(world: World, name: string): Promise<Cluster | undefined> {
  return (await tolerate(world.aws(EKSClient).send(new DescribeClusterCommand({ name })), 'missing'))?.cluster;
}

export const listClusters = (world: World): Promise<string[]> =>
  everyPage(paginateListClusters({ client: world.aws(EKSClient) }, {}), (page) => page.clusters);
