import { DEPLOYMENT_TAG, deploymentOf, RUN_TAG } from '../../runtime/deployment.ts';
import { sha256Of } from '../../runtime/hash.ts';
import type { RunRef } from '../target.ts';

export type Tags = Record<string, string>;
export type TagList = { Key?: string; Value?: string }[];
export interface TagFilter {
  Name: string;
  Values: string[];
}

type Owner = Pick<RunRef, 'id' | 'world'>;

/** On a pool's node group, template, placement group, instances, volumes and interfaces. */
export const POOL_TAG = 'eksbench.dev/pool';
/** On the system node and its parts, which belong to whoever holds that cluster. */
export const CLUSTER_TAG = 'eksbench.dev/cluster';

/** EKS puts these on what it makes for a node group. */
export const EKS_CLUSTER_TAG = 'eks:cluster-name';
export const EKS_NODE_GROUP_TAG = 'eks:nodegroup-name';

export const shortHash = (text: string): string => sha256Of(text).slice(0, 8);

/** For IAM conditions and for people. Ownership is never judged by it. */
export const clusterPrefix = (deploymentId: string): string => `eksbench-${shortHash(deploymentId)}-`;

/** A name that no other run or deployment uses. With no parts, that of the cluster which the run would create. */
export function resourceName(run: Owner, ...parts: string[]): string {
  return clusterPrefix(deploymentOf(run.world).id) + [run.id, ...parts].join('-');
}

export function ownerTags(run: Owner): Tags {
  return { [DEPLOYMENT_TAG]: deploymentOf(run.world).id, [RUN_TAG]: run.id };
}

export const poolTags = (run: Owner, pool: string): Tags => ({ ...ownerTags(run), [POOL_TAG]: pool });

export function isOwnedBy(run: Owner, tags: Tags | undefined): boolean {
  return Object.entries(ownerTags(run)).every(([key, value]) => tags?.[key] === value);
}

export const tagList = (tags: Tags): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export const tagsOf = (list: TagList = []): Tags =>
  Object.fromEntries(list.map(({ Key = '', Value = '' }) => [Key, Value]));

/** EC2 and Auto Scaling filters for resources that have all of these tags. */
export const tagFilters = (tags: Tags): TagFilter[] =>
  Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));

export const ownerFilters = (run: Owner): TagFilter[] => tagFilters(ownerTags(run));
