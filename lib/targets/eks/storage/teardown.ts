import {
  DeleteFileSystemCommand as DeleteEfsCommand,
  DeleteMountTargetCommand,
  EFSClient,
  paginateDescribeFileSystems as paginateEfs,
} from '@aws-sdk/client-efs';
import {
  DeleteFileSystemCommand as DeleteLustreCommand,
  FSxClient,
  paginateDescribeFileSystems as paginateLustre,
} from '@aws-sdk/client-fsx';
import type { Leftover } from '../../../results/record.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { DEPLOYMENT_TAG, deploymentOf, RUN_TAG } from '../../../runtime/deployment.ts';
import { messageOf } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { RunRef } from '../../target.ts';
import { closeMeters, METERS } from '../meters.ts';
import { everyPage } from '../pages.ts';
import { isOwnedBy, type Tags, tagsOf } from '../tags.ts';
import { mountTargetsOf } from './efs.ts';

interface Found {
  id: string;
  tags: Tags;
  state: string;
}

interface FileSystemKind {
  type: string;
  meters: string;
  list(world: World): Promise<Found[]>;
  remove(world: World, id: string): Promise<unknown>;
}

const LUSTRE: FileSystemKind = {
  type: 'fsx-file-system',
  meters: METERS.storage('fsx'),
  list: (world) =>
    everyPage(paginateLustre({ client: world.aws(FSxClient) }, {}), (page) =>
      page.FileSystems?.map(({ FileSystemId = '', Tags, Lifecycle = '' }) => ({
        id: FileSystemId,
        tags: tagsOf(Tags),
        state: Lifecycle.toLowerCase(),
      })),
    ),
  remove: (world, id) => world.aws(FSxClient).send(new DeleteLustreCommand({ FileSystemId: id })),
};

const EFS: FileSystemKind = {
  type: 'efs-file-system',
  meters: METERS.storage('efs'),
  list: (world) =>
    everyPage(paginateEfs({ client: world.aws(EFSClient) }, {}), (page) =>
      page.FileSystems?.map(({ FileSystemId = '', Tags, LifeCycleState = '' }) => ({
        id: FileSystemId,
        tags: tagsOf(Tags),
        state: LifeCycleState,
      })),
    ),
  async remove(world, id) {
    const efs = world.aws(EFSClient);
    const targets = await mountTargetsOf(world, id);
    if (targets.length === 0) return efs.send(new DeleteEfsCommand({ FileSystemId: id }));
    const live = targets.filter(({ LifeCycleState }) => LifeCycleState !== 'deleting');
    return Promise.all(live.map(({ MountTargetId }) => efs.send(new DeleteMountTargetCommand({ MountTargetId }))));
  },
};

const KINDS = [LUSTRE, EFS];

async function removeOne(run: RunRef, { type, remove }: FileSystemKind, found: Found): Promise<Leftover> {
  try {
    if (found.state !== 'deleting') await tolerate(remove(run.world, found.id), 'missing');
    return { type, id: found.id, detail: found.state };
  } catch (error) {
    return { type, id: found.id, detail: messageOf(error) };
  }
}

async function removeKind(run: RunRef, kind: FileSystemKind): Promise<Leftover[]> {
  try {
    const ours = (await kind.list(run.world)).filter(({ tags, state }) => isOwnedBy(run, tags) && state !== 'deleted');
    if (ours.length === 0) await closeMeters(run, kind.meters);
    return await Promise.all(ours.map((found) => removeOne(run, kind, found)));
  } catch (error) {
    return [{ type: kind.type, id: 'unknown', detail: `the listing failed: ${messageOf(error)}` }];
  }
}

/** One pass over the file systems that carry the run's tags. Gives those that it still saw, and never throws. */
export async function removeStorage(run: RunRef): Promise<Leftover[]> {
  return (await Promise.all(KINDS.map((kind) => removeKind(run, kind)))).flat();
}

/** The runs of this deployment that hold a file system. */
export async function storageRunIds(world: World): Promise<string[]> {
  const all = (await Promise.all(KINDS.map((kind) => kind.list(world)))).flat();
  const ours = all.filter(({ tags }) => tags[DEPLOYMENT_TAG] === deploymentOf(world).id);
  return [...new Set(ours.flatMap(({ tags }) => tags[RUN_TAG] ?? []))];
}
