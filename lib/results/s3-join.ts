import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  GetObjectCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
  UploadPartCopyCommand,
} from '@aws-sdk/client-s3';
import pMap from 'p-map';
import type { BlobEntry } from './blobs.ts';

/** S3's smallest part but the last, and its most parts in one upload. */
const SMALLEST_PART = 5 * 1024 * 1024;
const MOST_PARTS = 10_000;

function groupIntoParts(pieces: BlobEntry[]): BlobEntry[][] {
  const total = pieces.reduce((sum, { size }) => sum + size, 0);
  const enough = Math.max(SMALLEST_PART, total / (MOST_PARTS - 1));
  const groups: BlobEntry[][] = [];
  let filled = enough;
  for (const piece of pieces) {
    if (filled >= enough) {
      groups.push([]);
      filled = 0;
    }
    groups.at(-1)?.push(piece);
    filled += piece.size;
  }
  return groups;
}

/** Large pieces are copied inside S3; only those too small to be a part pass through here. */
export async function joinObjects(
  client: S3Client,
  target: { Bucket: string; Key: string; ContentType?: string },
  pieces: BlobEntry[],
): Promise<void> {
  const { Bucket, Key } = target;
  const download = async (group: BlobEntry[]): Promise<Buffer> => {
    const read = async ({ key }: BlobEntry): Promise<Buffer> =>
      buffer((await client.send(new GetObjectCommand({ Bucket, Key: key }))).Body as Readable);
    return Buffer.concat(await pMap(group, read, { concurrency: 16 }));
  };
  const groups = groupIntoParts(pieces);
  if (groups.length <= 1) {
    await client.send(new PutObjectCommand({ ...target, Body: await download(pieces) }));
    return;
  }

  const { UploadId } = await client.send(new CreateMultipartUploadCommand(target));
  const upload = async (group: BlobEntry[], index: number): Promise<CompletedPart> => {
    const part = { Bucket, Key, UploadId, PartNumber: index + 1 };
    const CopySource = `${Bucket}/${group[0]?.key}`.split('/').map(encodeURIComponent).join('/');
    const made =
      group.length === 1
        ? (await client.send(new UploadPartCopyCommand({ ...part, CopySource }))).CopyPartResult
        : await client.send(new UploadPartCommand({ ...part, Body: await download(group) }));
    return { PartNumber: part.PartNumber, ETag: made?.ETag };
  };
  const Parts = await pMap(groups, upload, { concurrency: 4 });
  await client.send(new CompleteMultipartUploadCommand({ Bucket, Key, UploadId, MultipartUpload: { Parts } }));
}
