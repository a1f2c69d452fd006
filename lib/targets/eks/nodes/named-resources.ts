import {
  type CapacityReservation,
  DescribeCapacityReservationsCommand,
  DescribeImagesCommand,
  EC2Client,
  type Image,
} from '@aws-sdk/client-ec2';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';

const absent = (what: string): PermanentError =>
  new PermanentError(`${what} does not exist in this region, or is not shared with this account`);

export async function describeAmi(world: World, id: string): Promise<Image> {
  const call = world.aws(EC2Client).send(new DescribeImagesCommand({ ImageIds: [id] }));
  const image = (await tolerate(call, 'missing'))?.Images?.[0];
  if (!image) throw absent(`AMI ${id}`);
  return image;
}

export async function describeReservation(world: World, id: string): Promise<CapacityReservation> {
  const call = world.aws(EC2Client).send(new DescribeCapacityReservationsCommand({ CapacityReservationIds: [id] }));
  const reservation = (await tolerate(call, 'missing'))?.CapacityReservations?.[0];
  if (!reservation) throw absent(`reservation ${id}`);
  return reservation;
}
