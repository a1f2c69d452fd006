import type { Readable } from 'node:stream';

export interface BlobEntry {
  key: string;
  size: number;
}

/** A folder or an S3 prefix. Keys use `/`. A write is whole or absent. */
export interface Blobs {
  /** Where a key is, for people. */
  locate(key: string): string;
  get(key: string): Promise<Buffer | undefined>;
  stream(key: string): Promise<Readable | undefined>;
  put(key: string, body: string | Uint8Array | Readable): Promise<void>;
  /** Writes only if the key is absent, and says whether it did. */
  create(key: string, body: string | Uint8Array): Promise<boolean>;
  /** Every key under a prefix that ends in `/`, in order. */
  list(prefix: string): Promise<BlobEntry[]>;
  /** The names directly under a prefix that ends in `/`. */
  children(prefix: string): Promise<string[]>;
  /** Writes `key` as the parts, one after another. */
  join(key: string, parts: BlobEntry[]): Promise<void>;
  delete(keys: string[]): Promise<void>;
}

export async function getJson<Value>(blobs: Blobs, key: string): Promise<Value | undefined> {
  const body = await blobs.get(key);
  return body && (JSON.parse(body.toString()) as Value);
}
