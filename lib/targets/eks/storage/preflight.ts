import { DescribeSubnetsCommand, EC2Client } from '@aws-sdk/client-ec2';
import type { Plan, Storage } from '../../../plan/plan.ts';
import type { Check } from '../../../results/record.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { messageOf, PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { Preflight } from '../../target.ts';
import { subnetsOf } from '../subnets.ts';
import { measureDataset } from './dataset.ts';
import { mountTargetsOf } from './efs.ts';
import { describeLustre, lustreMount } from './lustre.ts';
import { type VolumeStorage, volumesOf } from './volumes.ts';
import { pinZones } from './zones.ts';

interface Finding {
  detail: string;
  /** The storage with its dataset's size. */
  sized?: Storage;
  zone?: string;
  note?: string;
}

async function existingLustre(world: World, id: string): Promise<Finding> {
  const fileSystem = await describeLustre(world, id);
  if (!fileSystem) throw new PermanentError(`there is no FSx file system ${id} in ${deploymentOf(world).region}`);
  lustreMount(fileSystem);
  const { Subnets } = await world.aws(EC2Client).send(new DescribeSubnetsCommand({ SubnetIds: fileSystem.SubnetIds }));
  const zone = Subnets?.[0]?.AvailabilityZone;
  const note = `${id} is not preloaded: if it is linked to S3, the first read of each file measures S3 (use warmup: 1)`;
  return { detail: `${id} is in ${zone}`, zone, note };
}

/** A node mounts EFS through the target in its own zone, and the system node may be in any. */
async function existingEfs(world: World, id: string): Promise<Finding> {
  const { region, vpcId } = deploymentOf(world);
  const targets = await tolerate(mountTargetsOf(world, id), 'missing');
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

async function inspect(world: World, storage: VolumeStorage): Promise<Finding> {
  if (storage.type === 's3') {
    await measureDataset(world, storage.dataset, false);
    return { detail: `${storage.dataset} is readable` };
  }
  if (storage.existing) return (storage.type === 'fsx' ? existingLustre : existingEfs)(world, storage.existing);
  if (!storage.dataset) return { detail: 'it starts empty' };
  const { files, bytes } = await measureDataset(world, storage.dataset, true);
  return {
    detail: `${storage.dataset} holds ${files} files, ${bytes} bytes`,
    sized: { ...storage, datasetFiles: files, datasetBytes: bytes },
  };
}

async function check(world: World, storage: VolumeStorage): Promise<Finding & Pick<Check, 'status'>> {
  try {
    return { ...(await inspect(world, storage)), status: 'passed' };
  } catch (error) {
    return { detail: messageOf(error), status: error instanceof PermanentError ? 'failed' : 'not-made' };
  }
}

/** Sizes the datasets, and narrows the pools that use FSx to its zone. The pools' zones must already be filled in. */
export async function checkStorage(world: World, plan: Plan): Promise<Preflight> {
  const findings = new Map(
    await Promise.all(volumesOf(plan).map(async (storage) => [storage.name, await check(world, storage)] as const)),
  );
  const pinned = pinZones(plan, (storage) => findings.get(storage.name)?.zone);
  const checks = [...findings].map(([name, { status, detail }]) => ({ name: `storage ${name}`, status, detail }));
  return {
    plan: {
      ...pinned.plan,
      storage: plan.storage.map((storage) => findings.get(storage.name)?.sized ?? storage),
      notes: [...plan.notes, ...[...findings.values()].flatMap(({ note }) => note ?? [])],
    },
    checks: [...checks, ...pinned.checks],
  };
}
