import {
  AuthorizeSecurityGroupEgressCommand,
  AuthorizeSecurityGroupIngressCommand,
  CreateSecurityGroupCommand,
  DescribeSecurityGroupsCommand,
  EC2Client,
} from '@aws-sdk/client-ec2';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import type { RunRef } from '../../target.ts';
import { poolTags, resourceName, tagFilters, tagList } from '../tags.ts';

/** EFA traffic has no IP address, so only rules that name the group itself admit it: 0.0.0.0/0 does not. */
export async function ensureEfaGroup(run: RunRef, pool: string): Promise<string> {
  const client = run.world.aws(EC2Client);
  const tags = poolTags(run, pool);
  const create = new CreateSecurityGroupCommand({
    GroupName: resourceName(run, pool, 'efa'),
    Description: 'EFA traffic between the nodes of one eksbench pool',
    VpcId: deploymentOf(run.world).vpcId,
    TagSpecifications: [{ ResourceType: 'security-group', Tags: tagList(tags) }],
  });
  const group =
    (await tolerate(client.send(create), 'exists')) ??
    (await client.send(new DescribeSecurityGroupsCommand({ Filters: tagFilters(tags) }))).SecurityGroups?.[0];
  const GroupId = group?.GroupId;
  if (!GroupId) throw new Error(`the security group of pool ${pool} is not listed yet`);
  const rule = { GroupId, IpPermissions: [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }] };
  await tolerate(client.send(new AuthorizeSecurityGroupIngressCommand(rule)), 'exists');
  await tolerate(client.send(new AuthorizeSecurityGroupEgressCommand(rule)), 'exists');
  return GroupId;
}
