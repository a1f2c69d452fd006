import { stopMeter } from '../bill.ts';
import { awsError } from '../errors.ts';
import { tagList } from '../requests.ts';
import { interfaceView, releaseInterfaces } from './interfaces.ts';
import { describe, need } from './resources.ts';
import { releaseVolumes } from './volumes.ts';

const CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48 };
const LISTED_AFTER_END_SECONDS = 3600;
const PENDING_MS = 10_000;

export const USER_SHUTDOWN = 'Client.UserInitiatedShutdown';
export const isUp = (instance) => instance.state === 'up';
export const dnsName = (aws, { address }) =>
  `ip-${address.replaceAll('.', '-')}.${aws.region === 'us-east-1' ? 'ec2' : `${aws.region}.compute`}.internal`;

/** Running is only a matter of age, so no timer is spent on it. */
function stateName(aws, instance) {
  if (!isUp(instance)) return instance.state;
  return aws.clock.now() < instance.createdAt + PENDING_MS ? 'pending' : 'running';
}
const stateView = (aws, instance) => ({ Name: stateName(aws, instance), Code: CODES[stateName(aws, instance)] });

/** A node that was not drained can die between the CNI's detach and delete, which leaks the interface. */
export function terminate(aws, instance, { drained = false, reason = USER_SHUTDOWN } = {}) {
  if (!isUp(instance)) return;
  Object.assign(instance, { state: 'shutting-down', reason, endedAt: aws.clock.now() });
  if (instance.cniInterface && !drained && aws.settings.leakInterfaces) instance.cniInterface.stays = true;
  stopMeter(aws, instance.meter, aws.seconds.billedAfterTerminate);
  if (instance.node) aws.events.emit('node-left', instance.node);
  instance.onTerminate?.();
  aws.after(aws.seconds.instanceShutdown, () => {
    instance.state = 'terminated';
    releaseInterfaces(aws, instance.id);
    releaseVolumes(aws, instance.id);
    instance.onTerminated?.();
  });
}

/** An instance's description has less of each interface, and none of its tags. */
function attachedView(found) {
  const {
    AvailabilityZone: _zone,
    RequesterManaged: _managed,
    TagSet: _tags,
    Attachment,
    ...rest
  } = interfaceView(found);
  return { ...rest, Attachment: { ...Attachment, InstanceId: undefined } };
}

function view(aws, instance) {
  const alive = instance.state !== 'terminated';
  const { endedAt, reason, market } = instance;
  const ended = endedAt && `${new Date(endedAt).toISOString().slice(0, 19).replace('T', ' ')} GMT`;
  return {
    InstanceId: instance.id,
    InstanceType: instance.type.name,
    ImageId: instance.image.id,
    Architecture: instance.type.arch,
    LaunchTime: new Date(instance.createdAt),
    State: stateView(aws, instance),
    StateReason: reason && { Code: reason, Message: reason },
    StateTransitionReason: ended ? `${reason === USER_SHUTDOWN ? 'User' : 'Service'} initiated (${ended})` : '',
    InstanceLifecycle: market === 'on-demand' ? undefined : market,
    CapacityReservationId: instance.reservationId,
    Placement: { AvailabilityZone: instance.zone, GroupName: instance.placementGroup?.name ?? '' },
    MetadataOptions: instance.data.MetadataOptions,
    PrivateDnsName: alive ? dnsName(aws, instance) : '',
    SecurityGroups: alive ? instance.groups.map((GroupId) => ({ GroupId })) : [],
    NetworkInterfaces: alive ? instance.interfaces.map(attachedView) : [],
    Tags: tagList(instance.tags),
    ...(alive && { SubnetId: instance.subnetId, VpcId: instance.vpcId, PrivateIpAddress: instance.address }),
  };
}

export const operations = {
  DescribeInstances(aws, input) {
    const horizon = aws.clock.now() - LISTED_AFTER_END_SECONDS * 1000;
    for (const old of aws.instances.all((it) => it.state === 'terminated' && it.endedAt < horizon)) {
      aws.instances.delete(old.id);
    }
    const fields = {
      'instance-id': (it) => it.id,
      'instance-type': (it) => it.type.name,
      'instance-state-name': (it) => stateName(aws, it),
      'instance-lifecycle': (it) => it.market,
      'availability-zone': (it) => it.zone,
      'placement-group-name': (it) => it.placementGroup?.name,
      'private-dns-name': (it) => dnsName(aws, it),
      'vpc-id': (it) => (it.state === 'terminated' ? undefined : it.vpcId),
    };
    return describe(aws.instances, input, input.InstanceIds, fields, 'Reservations', (instance) => ({
      ReservationId: instance.id.replace('i', 'r'),
      OwnerId: aws.account,
      Instances: [view(aws, instance)],
    }));
  },

  /** One unknown id, and none is terminated. */
  TerminateInstances(aws, { InstanceIds = [] }) {
    if (!InstanceIds.length) throw awsError('InvalidParameterCombination', 'No instances specified');
    if (InstanceIds.length > 1000) throw awsError('InvalidParameterValue', 'At most 1000 instance IDs can be given');
    const instances = InstanceIds.map((id) => need(aws.instances, id));
    return {
      TerminatingInstances: instances.map((instance) => {
        const PreviousState = stateView(aws, instance);
        terminate(aws, instance);
        return { InstanceId: instance.id, PreviousState, CurrentState: stateView(aws, instance) };
      }),
    };
  },
};
