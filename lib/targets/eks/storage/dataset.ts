import { GetObjectCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import { faultOf } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { messageOf, PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import { type DatasetSize, datasetLocation } from './volumes.ts';

/** Listing more than this does not fit in one invocation. */
export const MAX_DATASET_FILES = 2_000_000;

const ARCHIVED = new Set(['GLACIER', 'DEEP_ARCHIVE']);

async function listDataset(world: World, url: string, whole: boolean): Promise<DatasetSize> {
  const { bucket, prefix } = datasetLocation(url);
  const client = world.aws(S3Client);
  const size = { files: 0, bytes: 0 };
  let sample: string | undefined;
  for await (const page of paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: prefix })) {
    for (const { Key = '', Size = 0, StorageClass = '' } of page.Contents ?? []) {
      if (Key.endsWith('/')) continue;
      if (ARCHIVED.has(StorageClass)) {
        throw new PermanentError(`s3://${bucket}/${Key} is archived (${StorageClass}): copy it to S3 Standard first`);
      }
      size.files += 1;
      size.bytes += Size;
      if (Size > 0) sample ??= Key;
    }
    if (!whole && size.files > 0) break;
    if (size.files > MAX_DATASET_FILES) {
      throw new PermanentError(
        `${url} holds over ${MAX_DATASET_FILES} files: pack them into shards, or use type s3 or an existing file system`,
      );
    }
  }
  if (size.files === 0)
    throw new PermanentError(`${url} holds no files: a dataset is a folder in S3, so check its path`);
  // A bucket policy or a KMS key can allow the listing and still refuse the contents.
  if (sample) {
    const { Body } = await client.send(new GetObjectCommand({ Bucket: bucket, Key: sample, Range: 'bytes=0-0' }));
    await Body?.transformToByteArray();
  }
  return size;
}

/** Counts a dataset, or with `whole` false only its first page. A PermanentError says why a run cannot use it. */
export async function measureDataset(world: World, url: string, whole: boolean): Promise<DatasetSize> {
  const { datasetBuckets, region } = deploymentOf(world);
  const { bucket } = datasetLocation(url);
  if (!datasetBuckets.includes(bucket)) {
    const allowed = datasetBuckets.join(', ') || 'none';
    throw new PermanentError(
      `${url} is not in a dataset bucket of this deployment (${allowed}): add ${bucket} to datasetBuckets and deploy again`,
    );
  }
  try {
    return await listDataset(world, url, whole);
  } catch (error) {
    const code = error instanceof Error ? error.name : '';
    if (code === 'PermanentRedirect')
      throw new PermanentError(`${url} is outside ${region}: copy it to a bucket there`);
    if (code === 'NoSuchBucket' || faultOf(error) === 'denied') {
      throw new PermanentError(`${url} cannot be read: ${messageOf(error)}`);
    }
    throw error;
  }
}
