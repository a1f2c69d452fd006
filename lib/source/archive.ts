import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { create, extract } from 'tar';

/** A gzipped tar of what `fill` puts in an empty folder. */
export async function archiveOf(fill: (folder: string) => Promise<void>): Promise<Buffer> {
  const scratch = await mkdtemp(join(tmpdir(), 'eksbench-source-'));
  try {
    // One level down, since the scratch folder's own mode admits only us.
    const cwd = join(scratch, 'source');
    await mkdir(cwd);
    await fill(cwd);
    return await create({ cwd, gzip: true, portable: true }, ['.']).concat();
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export async function unpack(archive: Readable, cwd: string): Promise<void> {
  await mkdir(cwd, { recursive: true });
  await pipeline(archive, extract({ cwd, preserveOwner: false }));
}
