import { chmodSync, lstatSync, readdirSync, rmSync } from 'node:fs';

/**
 * The plain files under one of our folders, by their bytes, since a name need not be UTF-8. Links are not followed.
 * A job may leave read-only folders, as Go's module cache does, so each is opened to its owner on the way.
 */
export function filesUnder(folder: Buffer): Buffer[] {
  const entry = lstatSync(folder, { throwIfNoEntry: false });
  if (!entry?.isDirectory()) return entry?.isFile() ? [folder] : [];
  if ((entry.mode & 0o700) !== 0o700) chmodSync(folder, entry.mode | 0o700);
  return readdirSync(folder, 'buffer').flatMap((name) => filesUnder(Buffer.concat([folder, Buffer.from('/'), name])));
}

export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    filesUnder(Buffer.from(folder));
    rmSync(folder, { recursive: true, force: true });
  }
}
