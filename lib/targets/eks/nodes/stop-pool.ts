import type { Instance } from '@aws-sdk/client-ec2';
import type { RunRef } from '../../target.ts';
import { despiteErrors } from '../sweep/pass.ts';
import { EKS_NODE_GROUP_TAG, tagsOf } from '../tags.ts';
import { poolInstances, terminate } from './instances.ts';
import { deleteNodeGroup } from './node-groups.ts';
import { listScalingGroups, nameOf, nodeGroupOf, removeHooks, resize } from './scaling-groups.ts';

/** Ends the instances of some of a pool's node groups at once, then deletes the groups. Gives those instances. */
export async function stopNodeGroups(run: RunRef, cluster: string, pool: string, names: string[]): Promise<Instance[]> {
  const { world } = run;
  const [allGroups, allInstances] = await Promise.all([listScalingGroups(world, cluster), poolInstances(run, pool)]);
  const groups = allGroups.filter((group) => names.includes(nodeGroupOf(group))).map(nameOf);
  const instances = allInstances.filter(({ Tags }) => names.includes(tagsOf(Tags)[EKS_NODE_GROUP_TAG] ?? ''));
  await despiteErrors(
    // First, or Auto Scaling replaces what is terminated.
    () => Promise.all(groups.map((group) => resize(world, group, 0))),
    () => terminate(world, instances),
    () => Promise.all(groups.map((group) => removeHooks(world, group))),
    () => Promise.all(names.map((name) => deleteNodeGroup(world, cluster, name))),
  );
  return instances;
}
