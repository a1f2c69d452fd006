import { awsError, notImplemented } from '../errors.ts';
import { tagList } from '../requests.ts';
import { creationTags, describe, need } from './resources.ts';

const ANYWHERE = '0.0.0.0/0';

/** A new group admits nothing and may send anywhere. */
export function addSecurityGroup(aws, group) {
  const rules = [{ egress: true, protocol: '-1', cidr: ANYWHERE, createdAt: 0 }];
  return aws.securityGroups.add({ id: aws.newId('sg'), description: group.name, rules, ...group });
}

const rulesOf = (aws, groups) => groups.flatMap((id) => aws.securityGroups.get(id)?.rules ?? []);

/** Whether TCP flows between the holders of two sets of groups, by rules at least `ageSeconds` old. */
export function connects(aws, from, to, port, ageSeconds = 0) {
  const opens = (rule, egress, peers) =>
    rule.egress === egress &&
    rule.createdAt <= Math.max(0, aws.clock.now() - ageSeconds * 1000) &&
    (rule.protocol === '-1' || (rule.protocol === 'tcp' && rule.from <= port && port <= rule.to)) &&
    (rule.cidr === ANYWHERE || rule.cidr === '10.0.0.0/16' || peers.includes(rule.group));
  return (
    rulesOf(aws, from).some((rule) => opens(rule, true, to)) &&
    rulesOf(aws, to).some((rule) => opens(rule, false, from))
  );
}

/** EFA traffic is not IP, so only rules that name the group itself let it through. */
export function carriesEfa(aws, groups) {
  const rules = rulesOf(aws, groups).filter((rule) => rule.protocol === '-1' && groups.includes(rule.group));
  return rules.some((rule) => rule.egress) && rules.some((rule) => !rule.egress);
}

export const isPinned = (aws, id) =>
  aws.interfaces.all((it) => it.groups.includes(id)).length > 0 ||
  aws.securityGroups.all((other) => other.id !== id && other.rules.some((rule) => rule.group === id)).length > 0;

function parseRules(aws, { IpPermissions }, egress) {
  if (!IpPermissions?.length) throw notImplemented(aws, 'security group rules without IpPermissions');
  return IpPermissions.flatMap(({ IpProtocol, FromPort, ToPort, IpRanges = [], UserIdGroupPairs = [] }) => {
    const protocol = IpProtocol === '6' ? 'tcp' : IpProtocol;
    if (protocol !== '-1' && (FromPort === undefined || ToPort === undefined)) {
      throw awsError('InvalidParameterValue', 'Must specify both from and to ports with TCP/UDP');
    }
    const rule = {
      egress,
      protocol,
      createdAt: aws.clock.now(),
      ...(protocol !== '-1' && { from: FromPort, to: ToPort }),
    };
    return [
      ...IpRanges.map(({ CidrIp }) => ({ ...rule, cidr: CidrIp })),
      ...UserIdGroupPairs.map(({ GroupId }) => ({ ...rule, group: GroupId })),
    ];
  });
}

const same = (a, b) => ['egress', 'protocol', 'from', 'to', 'cidr', 'group'].every((key) => a[key] === b[key]);

const authorize = (egress) => (aws, input) => {
  const group = need(aws.securityGroups, input.GroupId);
  const rules = parseRules(aws, input, egress);
  for (const rule of rules) {
    if (rule.group) need(aws.securityGroups, rule.group);
    if (group.rules.some((other) => same(rule, other))) {
      throw awsError(
        'InvalidPermission.Duplicate',
        `the specified rule "peer: ${rule.group ?? rule.cidr}" already exists`,
      );
    }
  }
  group.rules.push(...rules);
  return { Return: true };
};

const revoke = (egress) => (aws, input) => {
  const group = need(aws.securityGroups, input.GroupId);
  const rules = parseRules(aws, input, egress);
  if (!rules.every((rule) => group.rules.some((other) => same(rule, other)))) {
    throw awsError('InvalidPermission.NotFound', 'The specified rule does not exist in this security group');
  }
  group.rules = group.rules.filter((rule) => !rules.some((other) => same(rule, other)));
  return { Return: true };
};

/** EC2 lists one permission for each protocol and port range, with all of its peers. */
function permissions(aws, group, egress) {
  const merged = new Map();
  for (const { protocol, from, to, cidr, group: peer } of group.rules.filter((rule) => rule.egress === egress)) {
    const key = `${protocol} ${from} ${to}`;
    const empty = { IpRanges: [], Ipv6Ranges: [], PrefixListIds: [], UserIdGroupPairs: [] };
    if (!merged.has(key)) merged.set(key, { IpProtocol: protocol, FromPort: from, ToPort: to, ...empty });
    if (cidr) merged.get(key).IpRanges.push({ CidrIp: cidr });
    else merged.get(key).UserIdGroupPairs.push({ GroupId: peer, UserId: aws.account });
  }
  return [...merged.values()];
}

const FIELDS = {
  'group-id': (group) => group.id,
  'group-name': (group) => group.name,
  'vpc-id': (group) => group.vpcId,
  'ip-permission.group-id': (group) => group.rules.filter((rule) => !rule.egress).map((rule) => rule.group),
  'egress.ip-permission.group-id': (group) => group.rules.filter((rule) => rule.egress).map((rule) => rule.group),
};

export const operations = {
  CreateSecurityGroup(aws, input) {
    const { GroupName: name, Description: description, VpcId: vpcId } = input;
    if (!vpcId) throw awsError('VPCIdNotSpecified', 'No default VPC for this user');
    need(aws.vpcs, vpcId);
    for (const text of [name, description]) {
      if (!/^[\w .\-:/()#,@[\]+=&;{}!$*]{1,255}$/.test(text ?? '') || name.startsWith('sg-')) {
        throw awsError('InvalidParameterValue', `Invalid security group name or description: ${text}`);
      }
    }
    if (aws.securityGroups.all((group) => group.vpcId === vpcId && group.name === name).length) {
      throw awsError('InvalidGroup.Duplicate', `The security group '${name}' already exists for VPC '${vpcId}'`);
    }
    const group = addSecurityGroup(aws, { name, description, vpcId, tags: creationTags(input, 'security-group') });
    return { GroupId: group.id, Tags: tagList(group.tags) };
  },

  DescribeSecurityGroups(aws, input) {
    if (input.GroupNames?.length) throw awsError('VPCIdNotSpecified', 'No default VPC for this user');
    return describe(aws.securityGroups, input, input.GroupIds, FIELDS, 'SecurityGroups', (group) => ({
      GroupId: group.id,
      GroupName: group.name,
      Description: group.description,
      VpcId: group.vpcId,
      OwnerId: aws.account,
      IpPermissions: permissions(aws, group, false),
      IpPermissionsEgress: permissions(aws, group, true),
      Tags: tagList(group.tags),
    }));
  },

  AuthorizeSecurityGroupIngress: authorize(false),
  AuthorizeSecurityGroupEgress: authorize(true),
  RevokeSecurityGroupIngress: revoke(false),
  RevokeSecurityGroupEgress: revoke(true),

  DeleteSecurityGroup(aws, { GroupId }) {
    if (need(aws.securityGroups, GroupId).name === 'default') {
      throw awsError('CannotDelete', `the specified group: "${GroupId}" name: "default" cannot be deleted by a user`);
    }
    if (isPinned(aws, GroupId)) throw awsError('DependencyViolation', `resource ${GroupId} has a dependent object`);
    aws.securityGroups.delete(GroupId);
    return { Return: true, GroupId };
  },
};
