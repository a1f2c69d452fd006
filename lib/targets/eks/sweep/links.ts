import { DEPLOYMENT_TAG, deploymentOf } from '../../../runtime/deployment.ts';
import type { RunRef } from '../../target.ts';
import { CLUSTER_TAG, ownerFilters, resourceName, type TagFilter, type TagList, tagFilters, tagsOf } from '../tags.ts';

/** Tags whose value is the name of the cluster that a resource was made for. */
export const CLUSTER_GROUP_TAG = 'aws:eks:cluster-name';
export const CNI_CLUSTER_TAG = 'cluster.k8s.amazonaws.com/name';
export const BALANCER_CONTROLLER_TAG = 'elbv2.k8s.aws/cluster';

/** Its value is `owned` for what the cluster made, and `shared` for what it only uses. */
export const ownedByClusterTag = (cluster: string): string => `kubernetes.io/cluster/${cluster}`;

/** A way in which a resource shows that it belongs to a cluster. */
export type Link = (cluster: string) => TagFilter[];

export const named =
  (key: string): Link =>
  (cluster) =>
    tagFilters({ [key]: cluster });
export const OWNED: Link = (cluster) => tagFilters({ [ownedByClusterTag(cluster)]: 'owned' });

/** A run, and the clusters that go with it. */
export interface Holder {
  run: RunRef;
  clusters: string[];
}

/** One listing for each way in which a resource can be the run's, less the parts of a cluster that stays. */
export function listOwned<Item>(
  { run, clusters }: Holder,
  links: Link[],
  list: (filters: TagFilter[]) => Promise<Item[]>,
  tagListOf: (item: Item) => TagList | undefined,
): Promise<Item[]>[] {
  // A claimed cluster's system node still carries the tag of the run that created it.
  const claimed = clusters
    .filter((cluster) => cluster !== resourceName(run))
    .map((cluster) => tagFilters({ [DEPLOYMENT_TAG]: deploymentOf(run.world).id, [CLUSTER_TAG]: cluster }));
  const linked = clusters.flatMap((cluster) => links.map((link) => link(cluster)));
  const goes = (item: Item): boolean => {
    const cluster = tagsOf(tagListOf(item))[CLUSTER_TAG];
    return cluster === undefined || clusters.includes(cluster);
  };
  return [ownerFilters(run), ...claimed, ...linked].map(async (filters) => (await list(filters)).filter(goes));
}
