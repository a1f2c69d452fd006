import { awsError } from '../errors.ts';
import { tagList } from '../requests.ts';
import { quotaFor } from '../service-quotas.ts';
import { isOffered, priceOf, typeOf } from './instance-types.ts';
import { zonesOf } from './network.ts';
import { describe } from './resources.ts';

export const SPOT_SHARE = 0.4;

/** An instance holds its quota and its capacity until it has finished shutting down. */
const held = (aws, test) => aws.instances.all((it) => it.state !== 'terminated' && test(it)).length;

export function addReservation(aws, { instanceType, zone, count, block = false, startsAt = 0, endsAt }) {
  const id = aws.newId('cr');
  aws.reservations.add({ id, instanceType, zone, count, block, startsAt, endsAt, visibleAt: 0 });
  return id;
}

export function addImage(aws, { arch = 'x86_64', rootDevice = '/dev/xvda', size = 20 } = {}) {
  return aws.images.add({ id: aws.newId('ami'), arch, rootDevice, size, visibleAt: 0 }).id;
}

function stateOf(aws, { startsAt, endsAt = Infinity }) {
  if (aws.clock.now() < startsAt) return 'scheduled';
  return aws.clock.now() < endsAt ? 'active' : 'expired';
}

const available = (aws, reservation) =>
  stateOf(aws, reservation) === 'active'
    ? reservation.count - held(aws, (it) => it.reservationId === reservation.id)
    : 0;

function checkReservation(aws, { type, zone, market, reservationId }) {
  const reservation = aws.reservations.get(reservationId);
  if (!reservation) throw awsError('InvalidCapacityReservationId.NotFound', `${reservationId} was not found`);
  if (reservation.instanceType !== type.name || reservation.zone !== zone) {
    throw awsError(
      'InvalidParameterValue',
      "Capacity Reservation's attribute does not match with requested instance parameter",
    );
  }
  if (reservation.block !== (market === 'capacity-block') || market === 'spot') {
    throw awsError('InvalidParameterValue', 'The market type (purchasing) option is not valid for this reservation');
  }
  if (stateOf(aws, reservation) !== 'active') {
    throw awsError('InvalidParameterValue', `Capacity Reservation ${reservationId} is not active`);
  }
  if (available(aws, reservation) < 1) {
    throw awsError(
      'ReservationCapacityExceeded',
      'The requested reservation does not have sufficient compatible and available capacity for this request',
    );
  }
}

/** Throws what RunInstances would if there is no room for one more instance. */
export function checkCapacity(aws, request) {
  const { type, zone, market, reservationId } = request;
  if (!isOffered(aws, type.name, zone)) {
    throw awsError(
      'Unsupported',
      `Your requested instance type (${type.name}) is not supported in your requested Availability Zone (${zone})`,
    );
  }
  if (reservationId) return checkReservation(aws, request);
  const quota = quotaFor(aws, type.name, market);
  const used = aws.instances
    .all((it) => it.state !== 'terminated' && it.quotaCode === quota.code)
    .reduce((sum, it) => sum + it.type.vcpus, 0);
  if (used + type.vcpus > quota.value) {
    if (market === 'spot') throw awsError('MaxSpotInstanceCountExceeded', 'Max spot instance count exceeded');
    throw awsError(
      'VcpuLimitExceeded',
      `You have requested more vCPU capacity than your current vCPU limit of ${quota.value} allows for the instance bucket that the specified instance type belongs to`,
    );
  }
  const limit = aws.capacity.get(`${type.name} ${zone}`) ?? aws.capacity.get(`${type.name} *`) ?? Infinity;
  if (limit < Infinity && held(aws, (it) => it.type === type && it.zone === zone && !it.reservationId) >= limit) {
    if (market === 'spot') {
      throw awsError('UnfulfillableCapacity', 'Unable to fulfill capacity due to your request configuration', 500);
    }
    throw awsError(
      'InsufficientInstanceCapacity',
      `We currently do not have sufficient ${type.name} capacity in the Availability Zone you requested (${zone})`,
      500,
    );
  }
}

export const operations = {
  DescribeCapacityReservations(aws, input) {
    const fields = {
      'instance-type': (it) => it.instanceType,
      'availability-zone': (it) => it.zone,
      state: (it) => stateOf(aws, it),
    };
    return describe(aws.reservations, input, input.CapacityReservationIds, fields, 'CapacityReservations', (it) => ({
      CapacityReservationId: it.id,
      CapacityReservationArn: aws.arn('ec2', `capacity-reservation/${it.id}`),
      OwnerId: aws.account,
      InstanceType: it.instanceType,
      InstancePlatform: 'Linux/UNIX',
      AvailabilityZone: it.zone,
      AvailabilityZoneId: zonesOf(aws).find((zone) => zone.name === it.zone)?.id,
      // A block shows no instances until it starts.
      TotalInstanceCount: it.block && stateOf(aws, it) === 'scheduled' ? 0 : it.count,
      AvailableInstanceCount: available(aws, it),
      State: stateOf(aws, it),
      StartDate: new Date(it.startsAt),
      EndDate: it.endsAt && new Date(it.endsAt),
      EndDateType: it.endsAt ? 'limited' : 'unlimited',
      InstanceMatchCriteria: 'targeted',
      ReservationType: it.block ? 'capacity-block' : 'default',
      Tags: tagList(it.tags),
    }));
  },

  DescribeImages: (aws, input) =>
    describe(aws.images, input, input.ImageIds, { 'image-id': (it) => it.id }, 'Images', (image) => ({
      ImageId: image.id,
      Name: `custom-${image.id}`,
      Architecture: image.arch,
      State: 'available',
      RootDeviceName: image.rootDevice,
      RootDeviceType: 'ebs',
      BlockDeviceMappings: [
        { DeviceName: image.rootDevice, Ebs: { VolumeSize: image.size, DeleteOnTermination: true } },
      ],
    })),

  DescribeSpotPriceHistory(aws, { InstanceTypes = [], AvailabilityZone }) {
    const zones = zonesOf(aws).filter(({ name }) => !AvailabilityZone || name === AvailabilityZone);
    const priced = InstanceTypes.filter((name) => typeOf(aws, name) && priceOf(aws, name));
    return {
      SpotPriceHistory: priced.flatMap((InstanceType) =>
        zones.map((zone) => ({
          InstanceType,
          AvailabilityZone: zone.name,
          ProductDescription: 'Linux/UNIX',
          SpotPrice: (priceOf(aws, InstanceType) * SPOT_SHARE).toFixed(6),
          Timestamp: new Date(aws.clock.now()),
        })),
      ),
      NextToken: '',
    };
  },
};
