import {
  DeleteSecurityGroupCommand,
  DeleteVpcEndpointsCommand,
  EC2Client,
  paginateDescribeSecurityGroups,
  paginateDescribeVpcEndpoints,
} from '@aws-sdk/client-ec2';
import type { Leftover } from '../results/record.ts';
import { tolerate } from '../runtime/aws-errors.ts';
import type { World } from '../runtime/world.ts';
import { everyPage } from '../targets/eks/pages.ts';
import { tagFilters } from '../targets/eks/tags.ts';
import { GUARDDUTY_TAG } from './rules.ts';

/** GuardDuty adds an endpoint and a security group to a VPC that has held a cluster, and they block its deletion. */
export async function removeGuardDuty(world: World, vpcId: string): Promise<Leftover[]> {
  const client = world.aws(EC2Client);
  const Filters = [{ Name: 'vpc-id', Values: [vpcId] }, ...tagFilters({ [GUARDDUTY_TAG]: 'true' })];
  const endpoints = await everyPage(paginateDescribeVpcEndpoints({ client }, { Filters }), (page) =>
    page.VpcEndpoints?.filter(({ State }) => State?.toLowerCase() !== 'deleted').map(
      (each) => each.VpcEndpointId ?? '',
    ),
  );
  const groups = await everyPage(paginateDescribeSecurityGroups({ client }, { Filters }), (page) =>
    page.SecurityGroups?.map(({ GroupId = '' }) => GroupId),
  );
  if (endpoints.length > 0) await client.send(new DeleteVpcEndpointsCommand({ VpcEndpointIds: endpoints }));
  for (const GroupId of groups) {
    await tolerate(client.send(new DeleteSecurityGroupCommand({ GroupId })), 'busy', 'missing');
  }
  return [
    ...endpoints.map((id) => ({ type: 'vpc-endpoint', id })),
    ...groups.map((id) => ({ type: 'security-group', id })),
  ];
}
