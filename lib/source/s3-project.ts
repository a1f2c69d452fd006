import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { parseS3Url } from '../results/s3-blobs.ts';
import { tolerate } from '../runtime/aws-errors.ts';
import { DROP_ZONE, deploymentOf, UPLOADS } from '../runtime/deployment.ts';
import { InputError } from '../runtime/errors.ts';
import { sha256Of } from '../runtime/hash.ts';
import type { World } from '../runtime/world.ts';
import type { RunRequest } from '../steps/messages.ts';
import { unpack } from './archive.ts';
import { decode, type Project, READ_BYTES } from './project.ts';
import { copyFromS3 } from './s3-folder.ts';

/** An upload is flat, since the paths of a config on disk may lead anywhere. A folder goes as an archive. */
export function uploadKey(runId: string, path: string): string {
  return `${UPLOADS}${runId}/files/${sha256Of(path)}`;
}

/** A config that was dropped or uploaded to the deployment's bucket. */
export function s3Project(world: World, request: Pick<RunRequest, 'runId' | 'config' | 'version'>): Project {
  const { bucket: Bucket } = deploymentOf(world);
  const { bucket, key = '' } = parseS3Url(request.config) ?? {};
  const uploaded = key.startsWith(`${UPLOADS}${request.runId}/`);
  if (bucket !== Bucket || !(uploaded || key.startsWith(DROP_ZONE))) {
    throw new InputError(`${request.config} is not under s3://${Bucket}/${DROP_ZONE}`);
  }

  const keyOf = (path: string): string => {
    if (uploaded) return uploadKey(request.runId, path);
    const joined = posix.join(posix.dirname(key), path);
    if (!posix.isAbsolute(path) && `${joined}/`.startsWith(DROP_ZONE)) return joined;
    throw new InputError(`${path} leads out of the drop zone, ${DROP_ZONE}`);
  };
  const read = async (Key: string, VersionId?: string): Promise<string | undefined> => {
    const command = new GetObjectCommand({ Bucket, Key, VersionId, Range: `bytes=0-${READ_BYTES}` });
    try {
      const found = await tolerate(world.aws(S3Client).send(command), 'missing');
      return found && (await decode(found.Body as Readable));
    } catch (error) {
      // No range fits an empty object.
      if ((error as Error).name === 'InvalidRange') return '';
      throw error;
    }
  };
  let text: string | undefined;

  return {
    name: uploaded ? posix.basename(key) : key,
    read: async (path) => read(keyOf(path)),
    async config() {
      text ??= await read(key, request.version);
      if (text === undefined) throw new InputError(`there is no file ${request.config}`);
      return text;
    },
    async copyFolder(path, into) {
      if (!uploaded) return copyFromS3(world, `s3://${Bucket}/${keyOf(path).replace(/\/?$/, '/')}`, into);
      const archive = await world.results.blobs.stream(keyOf(path));
      if (!archive) throw new InputError(`the folder ${path} was not uploaded`);
      await unpack(archive, into);
    },
  };
}
