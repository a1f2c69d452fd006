import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { LIMITS } from '../config/limits.ts';

/** A config and the files beside it, on disk or in S3. Paths are relative to the config. */
export interface Project {
  /** The config's name in messages. */
  name: string;
  /** Throws an InputError if there is no such file. */
  config(): Promise<string>;
  read(path: string): Promise<string | undefined>;
  /** Copies a folder's files into a folder on disk. */
  copyFolder(path: string, into: string): Promise<void>;
}

/** How much of a file to fetch: enough for the planner to see that it is over the limit, BOM or not. */
export const READ_BYTES = LIMITS.fileBytes + 4;

export const SOURCE_BYTES = 200 * 1024 * 1024;
export const SOURCE_FILES = 50_000;

export async function decode(body: Readable): Promise<string> {
  return new TextDecoder().decode(await buffer(body));
}
