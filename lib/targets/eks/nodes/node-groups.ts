import {
  CreateNodegroupCommand,
  type CreateNodegroupRequest,
  DeleteNodegroupCommand,
  DescribeNodegroupCommand,
  EKSClient,
  type Nodegroup,
} from '@aws-sdk/client-eks';
import { faultOf, tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { messageOf } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';

export async function describeNodeGroup(world: World, cluster: string, name: string): Promise<Nodegroup | undefined> {
  const command = new DescribeNodegroupCommand({ clusterName: cluster, nodegroupName: name });
  return (await tolerate(world.aws(EKSClient).send(command), 'missing'))?.nodegroup;
}

/** False when EKS will not take it now: it exists, the cluster is being updated, or the cluster has its limit of groups. */
export async function createNodeGroup(
  world: World,
  request: Omit<CreateNodegroupRequest, 'nodeRole'>,
): Promise<boolean> {
  try {
    const nodeRole = deploymentOf(world).roles.node;
    await world.aws(EKSClient).send(new CreateNodegroupCommand({ ...request, nodeRole }));
    return true;
  } catch (error) {
    // An update of the cluster has no error code of its own.
    const updating = messageOf(error).includes('not in ACTIVE status');
    if (updating || faultOf(error) === 'busy' || faultOf(error) === 'limit') return false;
    throw error;
  }
}

/** A refusal because of another operation is no error: teardown asks again until the group is gone. */
export async function deleteNodeGroup(world: World, cluster: string, name: string): Promise<void> {
  const command = new DeleteNodegroupCommand({ clusterName: cluster, nodegroupName: name });
  await tolerate(world.aws(EKSClient).send(command), 'missing', 'busy');
}

/** Why EKS gave up on the group, if it has. */
export function failureOf({ status, health }: Nodegroup): string | undefined {
  if (status === 'CREATING' || status === 'ACTIVE' || status === 'UPDATING' || status === 'DEGRADED') return undefined;
  const issues = (health?.issues ?? []).map(({ code, message }) => `${code}: ${message}`);
  return [`the node group is ${status}`, ...issues].join('; ');
}
