import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { Readable } from 'node:stream';
import type { BlobEntry, Blobs } from './blobs.ts';

const DRAFT = '.eksbench-draft-';

function unless<Value>(code: string, action: () => Value): Value | undefined {
  try {
    return action();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  }
}

/** Small files are read and written synchronously, which is several times faster than through the thread pool. */
export function folderBlobs(folder: string): Blobs {
  const root = resolve(folder);
  const locate = (key: string): string => {
    const path = resolve(root, key);
    if (relative(root, path).split(sep)[0] === '..') throw new Error(`${key} is outside ${root}`);
    return path;
  };
  const draftFor = (path: string): string => {
    fs.mkdirSync(dirname(path), { recursive: true });
    return join(dirname(path), DRAFT + randomUUID());
  };
  const children = (prefix: string): fs.Dirent[] =>
    (unless('ENOENT', () => fs.readdirSync(locate(prefix), { withFileTypes: true })) ?? []).filter(
      ({ name }) => !name.startsWith(DRAFT),
    );
  const walk = (prefix: string): BlobEntry[] =>
    children(prefix).flatMap((entry) => {
      const key = prefix + entry.name;
      if (entry.isDirectory()) return walk(`${key}/`);
      const size = fs.statSync(locate(key), { throwIfNoEntry: false })?.size;
      return size === undefined ? [] : [{ key, size }];
    });
  // Never recursively: the folder may hold the draft of a write that is under way.
  const removeIfEmpty = (prefix: string): boolean =>
    unless('ENOTEMPTY', () => unless('ENOENT', () => fs.rmdirSync(locate(prefix))) ?? true) ?? false;
  const put: Blobs['put'] = async (key, body) => {
    const draft = draftFor(locate(key));
    try {
      if (body instanceof Readable) await writeFile(draft, body);
      else fs.writeFileSync(draft, body);
      fs.renameSync(draft, locate(key));
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
  };

  return {
    locate,
    put,
    get: async (key) => (fs.existsSync(locate(key)) ? unless('ENOENT', () => fs.readFileSync(locate(key))) : undefined),
    stream: async (key) => unless('ENOENT', () => fs.createReadStream('', { fd: fs.openSync(locate(key), 'r') })),
    async create(key, body) {
      const draft = draftFor(locate(key));
      fs.writeFileSync(draft, body);
      const linked = unless('EEXIST', () => fs.linkSync(draft, locate(key)) ?? true);
      fs.unlinkSync(draft);
      return linked ?? false;
    },
    list: async (prefix) => walk(prefix).sort((a, b) => (a.key < b.key ? -1 : 1)),
    children: async (prefix) => children(prefix).map(({ name }) => name),
    async join(key, parts) {
      async function* chunks(): AsyncIterable<Buffer> {
        for (const part of parts) yield* fs.createReadStream(locate(part.key), { highWaterMark: 1024 * 1024 });
      }
      await put(key, Readable.from(chunks()));
    },
    async delete(keys) {
      for (const key of keys) {
        fs.rmSync(locate(key), { force: true });
        // As in S3, a folder goes with its last file. The top ones stay, since other runs write there.
        for (let parent = dirname(key); parent.includes('/') && removeIfEmpty(parent); ) parent = dirname(parent);
      }
    },
  };
}
