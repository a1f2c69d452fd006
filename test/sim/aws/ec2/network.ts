import { filterBy, tagList } from '../requests.ts';
import { addInterface, releaseInterfaces } from './interfaces.ts';
import { describe, need } from './resources.ts';
import { addSecurityGroup } from './security-groups.ts';

/** Zone names differ between accounts. Here the one zone of us-east-1 that EKS refuses is the fifth. */
export function zonesOf({ region }) {
  const [area, direction, number] = region.split('-');
  const prefix = area + direction.replace(/(north|south|east|west|central)/g, (word) => word[0]) + number;
  return [1, 2, 4, 6, 3, 5].map((id, index) => ({ name: region + 'abcdef'[index], id: `${prefix}-az${id}` }));
}

/** What a deployment brings: a VPC, a private subnet in each zone, and groups for its Lambdas and for storage. */
export function addNetwork(aws, given = {}) {
  const { vpcId = aws.newId('vpc'), subnetIds = [0, 1, 2].map(() => aws.newId('subnet')) } = given;
  const standing = { vpcId, visibleAt: 0 };
  if (!aws.vpcs.has(vpcId)) {
    aws.vpcs.add({ id: vpcId, cidr: '10.0.0.0/16', visibleAt: 0 });
    const group = addSecurityGroup(aws, { name: 'default', ...standing });
    group.rules.push({ egress: false, protocol: '-1', group: group.id, createdAt: 0 });
  }
  const zones = zonesOf(aws);
  for (const [index, id] of subnetIds.entries()) {
    const { name: zone, id: zoneId } = zones[index];
    if (!aws.subnets.has(id)) aws.subnets.add({ id, zone, zoneId, cidr: `10.0.${index * 32}.0/19`, ...standing });
  }
  const admittingItself = (id, ports) => {
    const { rules } = addSecurityGroup(aws, { id, name: `deployment-${id}`, ...standing });
    rules.push(
      ...ports.map(([from, to = from]) => ({ egress: false, protocol: 'tcp', from, to, group: id, createdAt: 0 })),
    );
    return id;
  };
  return {
    vpcId,
    subnetIds,
    zones: subnetIds.map((subnet) => aws.subnets.get(subnet).zone),
    securityGroupId: admittingItself(given.securityGroupId ?? aws.newId('sg'), [[443]]),
    storageSecurityGroupId: admittingItself(given.storageSecurityGroupId ?? aws.newId('sg'), [
      [988],
      [1018, 1023],
      [2049],
    ]),
  };
}

/** What GuardDuty's runtime monitoring adds to a VPC once a cluster runs in it. */
export function plantGuardDuty(aws, vpcId) {
  const tags = () => ({ GuardDutyManaged: 'true' });
  const group = addSecurityGroup(aws, { name: `GuardDutyManagedSecurityGroup-${vpcId}`, vpcId, tags: tags() });
  const id = aws.newId('vpce');
  const subnetIds = aws.subnets.all((subnet) => subnet.vpcId === vpcId).map((subnet) => subnet.id);
  const service = `com.amazonaws.${aws.region}.guardduty-data`;
  aws.endpoints.add({ id, vpcId, subnetIds, service, groups: [group.id], state: 'available', tags: tags() });
  for (const subnetId of subnetIds) {
    const description = `VPC Endpoint Interface ${id}`;
    addInterface(aws, { subnetId, groups: [group.id], owner: id, kind: 'vpc_endpoint', description });
  }
  return { endpointId: id, securityGroupId: group.id };
}

export const operations = {
  DescribeAvailabilityZones(aws, { Filters, ZoneNames }) {
    const fields = { 'zone-name': (zone) => zone.name, 'zone-id': (zone) => zone.id, state: () => 'available' };
    const zones = zonesOf(aws).filter(filterBy(aws, Filters, fields, 'zones'));
    return {
      AvailabilityZones: zones
        .filter(({ name }) => !ZoneNames?.length || ZoneNames.includes(name))
        .map(({ name, id }) => ({ ZoneName: name, ZoneId: id, State: 'available', RegionName: aws.region })),
    };
  },

  DescribeVpcs: (aws, input) =>
    describe(aws.vpcs, input, input.VpcIds, { 'vpc-id': (vpc) => vpc.id }, 'Vpcs', (vpc) => ({
      VpcId: vpc.id,
      CidrBlock: vpc.cidr,
      State: 'available',
      Tags: tagList(vpc.tags),
    })),

  DescribeSubnets(aws, input) {
    const fields = { 'vpc-id': (it) => it.vpcId, 'subnet-id': (it) => it.id, 'availability-zone': (it) => it.zone };
    return describe(aws.subnets, input, input.SubnetIds, fields, 'Subnets', (subnet) => ({
      SubnetId: subnet.id,
      VpcId: subnet.vpcId,
      AvailabilityZone: subnet.zone,
      AvailabilityZoneId: subnet.zoneId,
      CidrBlock: subnet.cidr,
      AvailableIpAddressCount: 8187 - aws.interfaces.all((it) => it.subnetId === subnet.id).length,
      MapPublicIpOnLaunch: false,
      State: 'available',
      Tags: tagList(subnet.tags),
    }));
  },

  DescribeVpcEndpoints(aws, input) {
    const fields = {
      'vpc-id': (it) => it.vpcId,
      'service-name': (it) => it.service,
      'vpc-endpoint-id': (it) => it.id,
      'vpc-endpoint-state': (it) => it.state,
      'vpc-endpoint-type': () => 'Interface',
    };
    return describe(aws.endpoints, input, input.VpcEndpointIds, fields, 'VpcEndpoints', (endpoint) => ({
      VpcEndpointId: endpoint.id,
      VpcEndpointType: 'Interface',
      VpcId: endpoint.vpcId,
      ServiceName: endpoint.service,
      State: endpoint.state,
      SubnetIds: endpoint.subnetIds,
      Groups: endpoint.groups.map((GroupId) => ({ GroupId })),
      NetworkInterfaceIds: aws.interfaces.all((it) => it.owner === endpoint.id).map((it) => it.id),
      Tags: tagList(endpoint.tags),
    }));
  },

  /** Failures come back in the answer, not as an error. */
  DeleteVpcEndpoints(aws, { VpcEndpointIds }) {
    const Unsuccessful = [];
    for (const id of VpcEndpointIds) {
      try {
        need(aws.endpoints, id).state = 'deleting';
        aws.after(aws.seconds.instanceShutdown, () => {
          aws.endpoints.delete(id);
          releaseInterfaces(aws, id);
        });
      } catch (error) {
        Unsuccessful.push({ ResourceId: id, Error: { Code: error.name, Message: error.message } });
      }
    }
    return { Unsuccessful };
  },
};
