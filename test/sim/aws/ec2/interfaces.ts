import { awsError } from '../errors.ts';
import { tagList } from '../requests.ts';
import { describe, need } from './resources.ts';

/** `owner` is the instance or the service's resource that holds it. Without one it is available. */
export function addInterface(aws, fields) {
  const { vpcId, zone } = aws.subnets.get(fields.subnetId);
  return aws.interfaces.add({ id: aws.newId('eni'), vpcId, zone, kind: 'interface', description: '', ...fields });
}

/** Interfaces go with their owner, but for those marked to stay, which become available. */
export function releaseInterfaces(aws, owner) {
  for (const found of aws.interfaces.all((it) => it.owner === owner)) {
    if (found.stays) found.owner = undefined;
    else aws.interfaces.delete(found.id);
  }
}

const instanceOf = (it) => (it.owner?.startsWith('i-') ? it.owner : undefined);
const isManaged = (it) => it.owner !== undefined && !instanceOf(it);
const statusOf = (it) => (it.owner ? 'in-use' : 'available');
const attachmentId = (it) => it.id.replace('eni', 'eni-attach');

export const interfaceView = (it) => ({
  NetworkInterfaceId: it.id,
  InterfaceType: it.kind,
  Description: it.description,
  Status: statusOf(it),
  SubnetId: it.subnetId,
  VpcId: it.vpcId,
  AvailabilityZone: it.zone,
  RequesterManaged: isManaged(it),
  Groups: it.groups.map((GroupId) => ({ GroupId })),
  Attachment: it.owner && {
    AttachmentId: attachmentId(it),
    InstanceId: instanceOf(it),
    DeviceIndex: it.device ?? 1,
    NetworkCardIndex: it.card ?? 0,
    DeleteOnTermination: !it.stays,
    Status: 'attached',
  },
  TagSet: tagList(it.tags),
});

const FIELDS = {
  'network-interface-id': (it) => it.id,
  'vpc-id': (it) => it.vpcId,
  'subnet-id': (it) => it.subnetId,
  'group-id': (it) => it.groups,
  'interface-type': (it) => it.kind,
  'attachment.instance-id': instanceOf,
  'requester-managed': isManaged,
  description: (it) => it.description,
  status: statusOf,
};

export const operations = {
  DescribeNetworkInterfaces: (aws, input) =>
    describe(aws.interfaces, input, input.NetworkInterfaceIds, FIELDS, 'NetworkInterfaces', interfaceView),

  DetachNetworkInterface(aws, { AttachmentId }) {
    const [found] = aws.interfaces.visible((it) => it.owner && attachmentId(it) === AttachmentId);
    if (!found) throw awsError('InvalidAttachmentID.NotFound', `Interface attachment '${AttachmentId}' does not exist`);
    if (isManaged(found)) throw awsError('AuthFailure', 'You do not have permission to access the specified resource');
    if ((found.device === 0 && !found.card) || found.kind.startsWith('efa')) {
      throw awsError('OperationNotPermitted', 'This network interface cannot be detached from a running instance');
    }
    aws.after(aws.seconds.healthCheck, () => {
      found.owner = undefined;
    });
    return {};
  },

  DeleteNetworkInterface(aws, { NetworkInterfaceId: id }) {
    const found = need(aws.interfaces, id);
    // EC2's error reference names InvalidNetworkInterface.InUse; interfaces held by a service answer with this one.
    if (isManaged(found)) throw awsError('InvalidParameterValue', `Network interface '${id}' is currently in use.`);
    if (found.owner) throw awsError('InvalidNetworkInterface.InUse', `Interface: [${id}] in use.`);
    aws.interfaces.delete(id);
    return {};
  },
};
