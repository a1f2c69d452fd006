import { DescribeSubnetsCommand, EC2Client } from '@aws-sdk/client-ec2';
import type { Plan, Storage } from '../../../plan/plan.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { Preflight } from '../../target.ts';
import { Checklist, type Finding } from '../checks/checklist.ts';
import { subnetsOf } from '../subnets.ts';
import { measureDataset } from './dataset.ts';
import { mountTargetsOf } from './efs.ts';
import { describeLustre, lustreMount } from './lustre.ts';
import { type VolumeStorage, volumesOf } from './volumes.ts';
import { pinZones } from './zones.ts';

/** What a check adds to the plan. */
interface Facts {
  /** The storage with its dataset's size. */
  sized?: Storage;
  zone?: string;
  note?: string;
}

async function existingLustre(world: World, id: string): Promise<Finding<Facts>> {
  const fileSystem = await describeLustre(world, id);
  if (!fileSystem) throw new PermanentError(`there is no FSx file system ${id} in ${deploymentOf(world).region}`);
  lustreMount(fileSystem);
  const { Subnets } = await world.aws(EC2Client).send(new DescribeSubnetsCommand({ SubnetIds: fileSystem.SubnetIds }));
  const zone = Subnets?.[0]?.AvailabilityZone;
  const note = `${id} is not preloaded: if it is linked to S3, the first read of each file measures S3 (use warmup: 1)`;
  return { detail: `${id} is in ${zone}`, value: { zone, note } };
}

/** A node mounts EFS through the target in its own zone, and the system node may be in any. */
async function existingEfs(world: World, id: string): Promise<Finding<Facts>> {
  const { region, vpcId } = deploymentOf(world);
  const targets = await tolerate(mountTargetsOf(world, id), 'missing', 'invalid');
  if (!targets) throw new PermanentError(`there is no EFS file system ${id} in ${region}`);
  const lacking = (await subnetsOf(world)).filter(
    ({ zoneId }) => !targets.some((target) => target.VpcId === vpcId && target.AvailabilityZoneId === zoneId),
  );
  if (lacking.length > 0) {
    const places = lacking.map((subnet) => `${subnet.zone} (${subnet.id})`).join(', ');
    throw new PermanentError(`${id} needs a mount target in every zone of ${vpcId}: add one in ${places}`);
  }
  return { detail: `${id} has a mount target in every zone` };
}

async function inspect(world: World, storage: VolumeStorage): Promise<Finding<Facts>> {
  if (storage.type === 's3') {
    await measureDataset(world, storage.dataset, false);
    return { detail: `${storage.dataset} is readable` };
  }
  if (storage.existing) return (storage.type === 'fsx' ? existingLustre : existingEfs)(world, storage.existing);
  if (!storage.dataset) return { detail: 'it starts empty' };
  const { files, bytes } = await measureDataset(world, storage.dataset, true);
  return {
    detail: `${storage.dataset} holds ${files} files, ${bytes} bytes`,
    value: { sized: { ...storage, datasetFiles: files, datasetBytes: bytes } },
  };
}

/** Sizes the datasets, and narrows the pools that use FSx to its zone. The pools' zones must already be filled in. */
export async function checkStorage(world: World, plan: Plan): Promise<Preflight> {
  const list = new Checklist();
  const check = async (storage: VolumeStorage): Promise<[Storage, Facts | undefined]> => [
    storage,
    await list.run(`storage ${storage.name}`, () => inspect(world, storage)),
  ];
  const facts = new Map(await Promise.all(volumesOf(plan).map(check)));
  const pinned = pinZones(plan, (storage) => facts.get(storage)?.zone);
  return {
    plan: {
      ...pinned.plan,
      storage: plan.storage.map((storage) => facts.get(storage)?.sized ?? storage),
      notes: [...plan.notes, ...plan.storage.flatMap((storage) => facts.get(storage)?.note ?? [])],
    },
    checks: [...list.checks, ...pinned.checks],
  };
}
