import { HeadObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { tolerate } from '../runtime/aws-errors.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import type { Project } from '../source/project.ts';
import { s3Project } from '../source/s3-project.ts';

/** One version of a file in the drop zone. */
export interface DroppedFile {
  key: string;
  url: string;
  /** Absent in a bucket without versioning. */
  version?: string;
  etag: string;
  /** Epoch milliseconds. */
  droppedAt: number;
}

export const urlOf = (world: World, key: string): string => `s3://${deploymentOf(world).bucket}/${key}`;

/** S3 calls the one version of an unversioned object `null`. */
export const realVersion = (id: string | undefined): string | undefined => (id === 'null' ? undefined : id);

/** The given version of a file, or else the newest. */
export async function findDropped(world: World, key: string, version?: string): Promise<DroppedFile | undefined> {
  const command = new HeadObjectCommand({ Bucket: deploymentOf(world).bucket, Key: key, VersionId: version });
  const head = await tolerate(world.aws(S3Client).send(command), 'missing');
  if (!head) return undefined;
  return {
    key,
    url: urlOf(world, key),
    version: realVersion(head.VersionId),
    etag: (head.ETag ?? '').replaceAll('"', ''),
    droppedAt: head.LastModified?.getTime() ?? world.clock.now(),
  };
}

/** The file and those beside it, as a run of it would read them. */
export function openDropped(world: World, { url, version }: DroppedFile): Project {
  return s3Project(world, { runId: '', config: url, version });
}
