import { DescribeSubnetsCommand, EC2Client, paginateDescribeInstanceTypeOfferings } from '@aws-sdk/client-ec2';
import { deploymentOf } from '../../runtime/deployment.ts';
import type { World } from '../../runtime/world.ts';
import { NO_CONTROL_PLANE } from './control-plane-zones.ts';
import { everyPage } from './pages.ts';

export interface Subnet {
  id: string;
  zone: string;
  /** The same place in every account, unlike the zone's name. */
  zoneId: string;
}

/** One subnet for each zone of the deployment, by zone name. A VPC may bring more, but EFS takes only one in a zone. */
export async function subnetsOf(world: World): Promise<Subnet[]> {
  const { Subnets = [] } = await world
    .aws(EC2Client)
    .send(new DescribeSubnetsCommand({ SubnetIds: deploymentOf(world).subnetIds }));
  const subnets = Subnets.map(({ SubnetId = '', AvailabilityZone = '', AvailabilityZoneId = '' }) => ({
    id: SubnetId,
    zone: AvailabilityZone,
    zoneId: AvailabilityZoneId,
  })).sort((a, b) => a.zone.localeCompare(b.zone) || a.id.localeCompare(b.id));
  return subnets.filter(({ zone }, index) => zone !== subnets[index - 1]?.zone);
}

export const suitsControlPlane = (subnet: Subnet): boolean => !NO_CONTROL_PLANE.includes(subnet.zoneId);

/** The zones of the region that offer an instance type. */
export function zonesOffering(world: World, instanceType: string): Promise<string[]> {
  const pages = paginateDescribeInstanceTypeOfferings(
    { client: world.aws(EC2Client) },
    { LocationType: 'availability-zone', Filters: [{ Name: 'instance-type', Values: [instanceType] }] },
  );
  return everyPage(pages, (page) => page.InstanceTypeOfferings?.map(({ Location = '' }) => Location));
}
