import pMap from 'p-map';
import { DEPLOYMENT_TAG, deploymentOf, RUN_TAG } from '../../runtime/deployment.ts';
import type { World } from '../../runtime/world.ts';
import { describeCluster, listClusters } from './cluster/describe.ts';
import { clusterLeases } from './cluster/leases.ts';
import { isTerminated, listInstances } from './nodes/instances.ts';
import { storageRunIds } from './storage/teardown.ts';
import {
  listInterfaces,
  listPlacementGroups,
  listSecurityGroups,
  listTemplates,
  listVolumes,
} from './sweep/ec2-listings.ts';
import { CLUSTER_GROUP_TAG } from './sweep/links.ts';
import { CLUSTER_TAG, clusterPrefix, type Tags, tagFilters, tagsOf } from './tags.ts';

/** The tags of each of the deployment's resources. An attached volume or interface is counted through its instance. */
async function taggedResources(world: World): Promise<Tags[]> {
  const { id } = deploymentOf(world);
  const ours = tagFilters({ [DEPLOYMENT_TAG]: id });
  const loose = [...ours, { Name: 'status', Values: ['available'] }];
  const [names, instances, interfaces, ...others] = await Promise.all([
    listClusters(world),
    listInstances(world, ours),
    listInterfaces(world, loose),
    listVolumes(world, loose),
    listSecurityGroups(world, ours),
    listTemplates(world, ours),
    listPlacementGroups(world, ours),
  ]);
  // The name only saves looking at every cluster of the account: the tags decide.
  const candidates = names.filter((name) => name.startsWith(clusterPrefix(id)));
  const clusters = await pMap(candidates, (name) => describeCluster(world, name), { concurrency: 8 });
  return [
    ...clusters.map((cluster) => ({ ...cluster?.tags, [CLUSTER_TAG]: cluster?.name ?? '' })),
    ...[...instances.filter((instance) => !isTerminated(instance)), ...others.flat()].map(({ Tags }) => tagsOf(Tags)),
    ...interfaces.map(({ TagSet }) => tagsOf(TagSet)),
  ].filter((tags: Tags) => tags[DEPLOYMENT_TAG] === id);
}

/** The runs that still own anything, running ones included. A warm cluster that no run holds is no run's. */
export async function taggedRunIds(world: World): Promise<string[]> {
  const [resources, leases, storage] = await Promise.all([
    taggedResources(world),
    clusterLeases(world),
    storageRunIds(world),
  ]);
  const leased = new Set(leases.map(({ value }) => value.cluster));
  const holders = leases.filter(({ value }) => value.state === 'held' || value.state === 'deleting');
  const owners = resources
    .filter((tags) => !leased.has(tags[CLUSTER_TAG] ?? tags[CLUSTER_GROUP_TAG] ?? ''))
    .flatMap((tags) => tags[RUN_TAG] ?? []);
  return [...new Set([...owners, ...holders.map(({ value }) => value.runId), ...storage])].sort();
}
