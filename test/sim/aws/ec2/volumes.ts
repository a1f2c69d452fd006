import { startMeter, stopMeter, storageRate } from '../bill.ts';
import { awsError } from '../errors.ts';
import { tagList } from '../requests.ts';
import { describe, need } from './resources.ts';

/** gp3, which includes 3000 IOPS and 125 MiB/s. */
const usdAMonth = ({ size, iops = 3000, throughput = 125 }) =>
  size * 0.08 + (iops - 3000) * 0.005 + (throughput - 125) * 0.04;

export function addVolume(aws, fields) {
  const volume = aws.volumes.add({ id: aws.newId('vol'), ...fields });
  const usdPerHour = storageRate(aws, usdAMonth(volume));
  volume.meter = startMeter(aws, { type: 'volume', id: volume.id, tags: volume.tags, usdPerHour });
  return volume;
}

function remove(aws, volume) {
  stopMeter(aws, volume.meter);
  aws.volumes.delete(volume.id);
}

export function releaseVolumes(aws, instanceId) {
  for (const volume of aws.volumes.all((it) => it.owner === instanceId)) {
    if (volume.stays) volume.owner = undefined;
    else remove(aws, volume);
  }
}

const statusOf = (volume) => (volume.owner ? 'in-use' : 'available');
const FIELDS = { 'volume-id': (it) => it.id, 'attachment.instance-id': (it) => it.owner, status: statusOf };

export const operations = {
  DescribeVolumes: (aws, input) =>
    describe(aws.volumes, input, input.VolumeIds, FIELDS, 'Volumes', (volume) => ({
      VolumeId: volume.id,
      Size: volume.size,
      Encrypted: volume.encrypted ?? false,
      AvailabilityZone: volume.zone,
      State: statusOf(volume),
      CreateTime: new Date(volume.createdAt),
      Attachments: volume.owner
        ? [{ InstanceId: volume.owner, State: 'attached', DeleteOnTermination: !volume.stays }]
        : [],
      Tags: tagList(volume.tags),
    })),

  DeleteVolume(aws, { VolumeId }) {
    const volume = need(aws.volumes, VolumeId);
    if (volume.owner) throw awsError('VolumeInUse', `Volume ${VolumeId} is currently attached to ${volume.owner}`);
    remove(aws, volume);
    return {};
  },
};
