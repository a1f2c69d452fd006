import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import type { Readable } from 'node:stream';
import { GetObjectCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { asPrefix, parseS3Url } from '../results/s3-blobs.ts';
import { faultOf } from '../runtime/aws-errors.ts';
import { InputError, messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { allowanceFor } from './allowance.ts';

async function download(client: S3Client, url: string, into: string): Promise<void> {
  const { bucket: Bucket, key = '' } = parseS3Url(url) ?? {};
  const count = allowanceFor(url);
  const files: { Key: string; path: string }[] = [];
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: key })) {
    for (const { Key = '', Size = 0 } of Contents) {
      if (Key.endsWith('/') || !(Key === key || Key.startsWith(asPrefix(key)))) continue;
      count(Size);
      // A key may hold `..`, which must not lead out of the folder.
      files.push({
        Key,
        path: posix.normalize(`/${Key === key ? posix.basename(Key) : Key.slice(asPrefix(key).length)}`),
      });
    }
  }
  if (files.length === 0) throw new InputError(`source ${url} holds no file`);
  const save = async ({ Key, path }: (typeof files)[number]): Promise<void> => {
    await mkdir(dirname(join(into, path)), { recursive: true });
    const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }));
    // S3 keeps no file modes, and `./run.sh` must work.
    await writeFile(join(into, path), Body as Readable, { mode: 0o755 });
  };
  await pMap(files, save, { concurrency: 16 });
}

/** Copies every object under a URL, or the one object that it names. */
export async function copyFromS3(world: Pick<World, 'aws'>, url: string, into: string): Promise<void> {
  try {
    await download(world.aws(S3Client), url, into);
  } catch (error) {
    if (faultOf(error) !== 'denied' && (error as Error).name !== 'NoSuchBucket') throw error;
    throw new InputError(`cannot read source ${url}: ${messageOf(error)}`);
  }
}
