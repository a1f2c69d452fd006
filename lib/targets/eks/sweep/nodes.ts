import { AutoScalingClient, DeleteAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import type { Instance } from '@aws-sdk/client-ec2';
import { EKSClient, type Nodegroup, paginateListNodegroups } from '@aws-sdk/client-eks';
import { tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { RunRef } from '../../target.ts';
import { closeMeters, METERS } from '../meters.ts';
import { idOf, isEnding, isTerminated, listInstances, terminate } from '../nodes/instances.ts';
import { deleteNodeGroup, describeNodeGroup, failureOf } from '../nodes/node-groups.ts';
import { listScalingGroups, nameOf, nodeGroupOf, removeHooks, resize } from '../nodes/scaling-groups.ts';
import { everyPage } from '../pages.ts';
import { EKS_CLUSTER_TAG, isOwnedBy, ownerFilters, POOL_TAG, tagsOf } from '../tags.ts';
import { type Holder, listOwned, named, OWNED } from './links.ts';
import { despiteErrors, type Found, type Pass } from './pass.ts';
import type { Standing } from './scope.ts';

const SCALING_GROUP_TAG = 'aws:autoscaling:groupName';

/** With their groups emptied first, or Auto Scaling replaces them. */
async function stopInstances(world: World, instances: Instance[]): Promise<void> {
  const billed = instances.filter((instance) => !isEnding(instance));
  const groups = new Set(billed.flatMap(({ Tags }) => tagsOf(Tags)[SCALING_GROUP_TAG] ?? []));
  await despiteErrors(
    () => Promise.all([...groups].map((group) => resize(world, group, 0))),
    () => terminate(world, billed),
  );
}

/** The GPUs. It needs nothing but EC2's tags, so that no other failure or wait can delay it. */
export async function stopPools(run: RunRef): Promise<void> {
  await stopInstances(
    run.world,
    await listInstances(run.world, [...ownerFilters(run), { Name: 'tag-key', Values: [POOL_TAG] }]),
  );
  await closeMeters(run, METERS.pools);
}

/** All of a cluster that goes, and the run's pools of one that stays. */
async function nodeGroupsOf(run: RunRef, { name: clusterName, fate }: Standing): Promise<Nodegroup[]> {
  const { world } = run;
  const pages = paginateListNodegroups({ client: world.aws(EKSClient) }, { clusterName });
  const names = await tolerate(
    everyPage(pages, (page) => page.nodegroups),
    'missing',
  );
  const groups = await Promise.all((names ?? []).map((name) => describeNodeGroup(world, clusterName, name)));
  return groups
    .filter((group) => group !== undefined)
    .filter(({ tags }) => fate === 'delete' || (isOwnedBy(run, tags) && tags?.[POOL_TAG] !== undefined));
}

function foundNodeGroup(world: World, cluster: string, group: Nodegroup): Found {
  const name = group.nodegroupName ?? '';
  const remove = group.status === 'DELETING' ? undefined : (): Promise<void> => deleteNodeGroup(world, cluster, name);
  return { id: `${cluster}/${name}`, detail: failureOf(group), remove };
}

async function findScalingGroups(world: World, standing: Standing, nodeGroups?: Nodegroup[]): Promise<Found[]> {
  const names = nodeGroups?.map(({ nodegroupName }) => nodegroupName);
  const groups = await listScalingGroups(world, standing.name);
  return groups
    .filter((group) => standing.fate === 'delete' || names?.includes(nodeGroupOf(group)))
    .map((group): Found => {
      const id = nameOf(group);
      const force = new DeleteAutoScalingGroupCommand({ AutoScalingGroupName: id, ForceDelete: true });
      const orphan = names?.includes(nodeGroupOf(group)) === false;
      const remove = (): Promise<void> =>
        despiteErrors(
          async () => group.DesiredCapacity !== 0 && resize(world, id, 0),
          async () => (group.DesiredCapacity !== 0 || group.Instances?.length !== 0) && removeHooks(world, id),
          async () => orphan && !group.Status && world.aws(AutoScalingClient).send(force),
        );
      return { id, remove };
    });
}

/** Empties and deletes node groups. True once the cluster has none that should go. */
export async function clearNodeGroups(run: RunRef, pass: Pass, standing: Standing): Promise<boolean> {
  const { world } = run;
  const groups = await pass.attempt('listing', 'node group', nodeGroupsOf(run, standing));
  const found = (groups ?? []).map((group) => foundNodeGroup(world, standing.name, group));
  await Promise.all([
    pass.clear('auto scaling group', [findScalingGroups(world, standing, groups)]),
    pass.clear('node group', [Promise.resolve(found)]),
  ]);
  return groups?.length === 0;
}

/** Terminates what remains, the system node included, so that nothing is drained. Gives the ids, ended ones too. */
export async function clearInstances(holder: Holder, pass: Pass): Promise<Set<string>> {
  const { world } = holder.run;
  const ids = new Set<string>();
  const listings = listOwned(
    holder,
    [OWNED, named(EKS_CLUSTER_TAG)],
    (filters) => listInstances(world, filters),
    ({ Tags }) => Tags,
  );
  const found = listings.map(async (listing): Promise<Found[]> => {
    const instances = await listing;
    for (const instance of instances) ids.add(idOf(instance));
    return instances
      .filter((instance) => !isTerminated(instance))
      .map((instance) => ({
        id: idOf(instance),
        detail: `${instance.InstanceType}, ${instance.State?.Name}`,
        // One at a time, since one that is refused would fail a call for all.
        remove: () => terminate(world, [instance]),
      }));
  });
  await pass.clear('instance', found);
  return ids;
}
