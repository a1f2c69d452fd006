import {
  DescribePlacementGroupsCommand,
  EC2Client,
  type LaunchTemplate,
  type NetworkInterface,
  type PlacementGroup,
  paginateDescribeLaunchTemplates,
  paginateDescribeNetworkInterfaces,
  paginateDescribeSecurityGroups,
  paginateDescribeVolumes,
  type SecurityGroup,
  type Volume,
} from '@aws-sdk/client-ec2';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import type { TagFilter } from '../tags.ts';

export function listInterfaces(world: World, Filters: TagFilter[]): Promise<NetworkInterface[]> {
  const pages = paginateDescribeNetworkInterfaces({ client: world.aws(EC2Client), pageSize: 1000 }, { Filters });
  return everyPage(pages, (page) => page.NetworkInterfaces);
}

export function listVolumes(world: World, Filters: TagFilter[]): Promise<Volume[]> {
  const pages = paginateDescribeVolumes({ client: world.aws(EC2Client) }, { Filters });
  return everyPage(pages, (page) => page.Volumes?.filter(({ State }) => State !== 'deleted'));
}

export function listSecurityGroups(world: World, Filters: TagFilter[]): Promise<SecurityGroup[]> {
  const pages = paginateDescribeSecurityGroups({ client: world.aws(EC2Client) }, { Filters });
  return everyPage(pages, (page) => page.SecurityGroups);
}

export function listTemplates(world: World, Filters: TagFilter[]): Promise<LaunchTemplate[]> {
  const pages = paginateDescribeLaunchTemplates({ client: world.aws(EC2Client) }, { Filters });
  return everyPage(pages, (page) => page.LaunchTemplates);
}

export async function listPlacementGroups(world: World, Filters: TagFilter[]): Promise<PlacementGroup[]> {
  const { PlacementGroups = [] } = await world.aws(EC2Client).send(new DescribePlacementGroupsCommand({ Filters }));
  return PlacementGroups.filter(({ State }) => State !== 'deleted');
}
