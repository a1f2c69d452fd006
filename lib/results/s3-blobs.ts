import { Readable } from 'node:stream';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  type ListObjectsV2CommandOutput,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { tolerate } from '../runtime/aws-errors.ts';
import type { BlobEntry, Blobs } from './blobs.ts';
import { joinObjects } from './s3-join.ts';

const DELETES_PER_CALL = 1000;
const CONTENT_TYPES: Record<string, string> = { json: 'application/json', log: 'text/plain; charset=utf-8' };

/** A job's own HTML files are never served as pages. */
function contentType(key: string): string | undefined {
  if (/^runs\/[^/]+\/report\.html$/.test(key)) return 'text/html; charset=utf-8';
  return CONTENT_TYPES[key.slice(key.lastIndexOf('.') + 1)];
}

/** The SDK gives an empty string no Content-Length, and then prints a warning about streams. */
function sized<Body>(body: Body): Body | Buffer {
  return body === '' ? Buffer.alloc(0) : body;
}

/** `prefix` is empty, or ends in `/`. */
export function s3Blobs(client: S3Client, Bucket: string, prefix = ''): Blobs {
  const at = (key: string): { Bucket: string; Key: string } => ({ Bucket, Key: prefix + key });
  const pages = (under: string, Delimiter?: string): AsyncIterable<ListObjectsV2CommandOutput> =>
    paginateListObjectsV2({ client }, { Bucket, Prefix: prefix + under, Delimiter });
  const stream = async (key: string): Promise<Readable | undefined> =>
    (await tolerate(client.send(new GetObjectCommand(at(key))), 'missing'))?.Body as Readable | undefined;

  return {
    locate: (key) => `s3://${Bucket}/${prefix}${key}`,
    stream,
    async get(key) {
      const body = await stream(key);
      return body && Buffer.concat(await body.toArray());
    },
    async put(key, body) {
      const Body = sized(body);
      const params = { ...at(key), Body, ContentType: contentType(key) };
      if (Body instanceof Readable) await new Upload({ client, params, partSize: 16 * 1024 * 1024 }).done();
      else await client.send(new PutObjectCommand(params));
    },
    async create(key, body) {
      const Body = sized(body);
      const command = new PutObjectCommand({ ...at(key), Body, ContentType: contentType(key), IfNoneMatch: '*' });
      return (await tolerate(client.send(command), 'precondition')) !== undefined;
    },
    async list(under) {
      const entries: BlobEntry[] = [];
      for await (const { Contents = [] } of pages(under)) {
        for (const { Key = '', Size = 0 } of Contents) entries.push({ key: Key.slice(prefix.length), size: Size });
      }
      return entries;
    },
    async children(under) {
      const keys: string[] = [];
      for await (const { Contents = [], CommonPrefixes = [] } of pages(under, '/')) {
        keys.push(
          ...Contents.map(({ Key = '' }) => Key),
          ...CommonPrefixes.map(({ Prefix = '' }) => Prefix.slice(0, -1)),
        );
      }
      return keys.map((key) => key.slice(prefix.length + under.length)).filter(Boolean);
    },
    join: (key, parts) =>
      joinObjects(
        client,
        { ...at(key), ContentType: contentType(key) },
        parts.map((part) => ({ ...part, key: prefix + part.key })),
      ),
    async delete(keys) {
      for (let start = 0; start < keys.length; start += DELETES_PER_CALL) {
        const Objects = keys.slice(start, start + DELETES_PER_CALL).map((key) => ({ Key: prefix + key }));
        const { Errors } = await client.send(new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } }));
        if (Errors?.[0]) throw new Error(`cannot delete s3://${Bucket}/${Errors[0].Key}: ${Errors[0].Message}`);
      }
    },
  };
}

export function parseS3Url(url: string): { bucket: string; key: string } | undefined {
  const [, bucket, key = ''] = /^s3:\/\/([^/]+)(?:\/(.*))?$/is.exec(url) ?? [];
  return bucket === undefined ? undefined : { bucket, key };
}

/** A key as the prefix of a folder. */
export function asPrefix(key: string): string {
  return key === '' || key.endsWith('/') ? key : `${key}/`;
}
