import { SYSTEM_DISK } from '../../plan/catalogue.ts';
import { deploymentOf } from '../../runtime/deployment.ts';
import { PermanentError } from '../../runtime/errors.ts';
import { DONE, type Progress, type Run, wait } from '../target.ts';
import { type ClusterNote, clusterOf } from './cluster-note.ts';
import { METERS, openNodeMeters } from './meters.ts';
import { launchNodes } from './nodes/launch.ts';
import { describeNodeGroup, failureOf } from './nodes/node-groups.ts';
import { failedLaunch, listScalingGroups, membersOf, nameOf } from './nodes/scaling-groups.ts';
import { subnetsOf, zonesOffering } from './subnets.ts';
import { CLUSTER_TAG, ownerTags, resourceName } from './tags.ts';

const NODE_GROUP = 'system';
/** Time for Auto Scaling to try again, and in its other zones. Pools are billed meanwhile. */
const RETRY_MS = 180_000;

async function launchFailure(run: Run, cluster: ClusterNote): Promise<string | undefined> {
  const [group] = await listScalingGroups(run.world, cluster.name, NODE_GROUP);
  return group && membersOf(group).length === 0 ? failedLaunch(run.world, nameOf(group)) : undefined;
}

/** The one untainted node: for DNS, operators and staging, which tolerate no pool's taints. */
export async function startSystemNode(run: Run): Promise<Progress> {
  const { world } = run;
  const hardware = run.plan.cluster.systemNode;
  if (!hardware) throw new PermanentError('the preflight has not chosen a system node');
  const cluster = await clusterOf(run);
  const [nodeGroup] = await Promise.all([
    describeNodeGroup(world, cluster.name, NODE_GROUP),
    openNodeMeters(run, METERS.systemNode, { hardware, disk: SYSTEM_DISK, count: 1 }),
  ]);
  if (!nodeGroup) {
    const [subnets, zones] = await Promise.all([subnetsOf(world), zonesOffering(world, hardware.name)]);
    await launchNodes(world, cluster, {
      nodeGroup: NODE_GROUP,
      template: resourceName(run, NODE_GROUP),
      subnets: subnets.filter(({ zone }) => zones.includes(zone)).map(({ id }) => id),
      count: 1,
      spec: {
        hardware,
        capacity: { type: 'on-demand' },
        disk: SYSTEM_DISK,
        securityGroups: [deploymentOf(world).storageSecurityGroupId],
        tags: { ...ownerTags(run), [CLUSTER_TAG]: cluster.name },
        labels: {},
        taints: [],
      },
    });
    return wait(60, 'the system node');
  }
  if (nodeGroup.status === 'ACTIVE' || nodeGroup.status === 'DEGRADED') return DONE;
  const overdue = world.clock.now() - (nodeGroup.createdAt?.getTime() ?? 0) > RETRY_MS;
  const failure = failureOf(nodeGroup) ?? (overdue ? await launchFailure(run, cluster) : undefined);
  if (failure) throw new PermanentError(`the system node (${hardware.name}) did not start: ${failure}`);
  return wait(10, 'the system node');
}
