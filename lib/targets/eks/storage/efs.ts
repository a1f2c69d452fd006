import {
  CreateFileSystemCommand,
  CreateMountTargetCommand,
  DescribeFileSystemsCommand,
  EFSClient,
  type MountTargetDescription,
  paginateDescribeMountTargets,
} from '@aws-sdk/client-efs';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { subnetsOf } from '../subnets.ts';
import type { NewFileSystem } from './file-system.ts';
import type { Mount } from './volumes.ts';

export async function createEfs(world: World, wanted: NewFileSystem): Promise<string> {
  const efs = world.aws(EFSClient);
  const create = new CreateFileSystemCommand({
    CreationToken: wanted.token,
    Encrypted: true,
    Backup: false,
    ThroughputMode: 'provisioned',
    ProvisionedThroughputInMibps: wanted.size.mibPerSecond,
    Tags: wanted.tags,
  });
  const fileSystem =
    (await tolerate(efs.send(create), 'exists')) ??
    (await efs.send(new DescribeFileSystemsCommand({ CreationToken: wanted.token }))).FileSystems?.[0];
  if (!fileSystem?.FileSystemId) throw new Error('EFS named no file system in its answer');
  return fileSystem.FileSystemId;
}

export function mountTargetsOf(world: World, id: string): Promise<MountTargetDescription[]> {
  const pages = paginateDescribeMountTargets({ client: world.aws(EFSClient) }, { FileSystemId: id });
  return everyPage(pages, (page) => page.MountTargets);
}

function isAvailable(what: string, state: string | undefined): boolean {
  if (state === 'available') return true;
  if (state === undefined || state === 'creating' || state === 'updating') return false;
  throw new PermanentError(`${what} is in the state ${state}`);
}

/** Gives a file system of ours a mount target in every zone, since a pool may end up in any. Undefined until all are up. */
export async function efsMount(world: World, id: string): Promise<Mount | undefined> {
  const efs = world.aws(EFSClient);
  const { storageSecurityGroupId } = deploymentOf(world);
  const { FileSystems } = await efs.send(new DescribeFileSystemsCommand({ FileSystemId: id }));
  if (!isAvailable(`EFS file system ${id}`, FileSystems?.[0]?.LifeCycleState)) return undefined;

  const [targets, subnets] = await Promise.all([mountTargetsOf(world, id), subnetsOf(world)]);
  const subnetIds = subnets.map((subnet) => subnet.id);
  const lacking = subnetIds.filter((subnetId) => !targets.some((target) => target.SubnetId === subnetId));
  for (const SubnetId of lacking) {
    const create = new CreateMountTargetCommand({
      FileSystemId: id,
      SubnetId,
      SecurityGroups: [storageSecurityGroupId],
    });
    await efs.send(create);
  }
  const ready = targets.filter((target) =>
    isAvailable(`EFS mount target ${target.MountTargetId}`, target.LifeCycleState),
  );
  return ready.length === subnetIds.length ? { id } : undefined;
}
