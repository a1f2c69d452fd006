import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';

const folder = join(import.meta.dirname, '../../shared');
export const hasShared = existsSync(folder);
if (!hasShared && process.env.CI) throw new Error(`${folder} is missing, and CI must run the tests that read it`);

/** The path of a third-party file, which the repository does not hold. */
export const shared = (...parts) => join(folder, ...parts);

/** A suite that reads third-party files. Without them it is skipped, and says why. */
export const describeShared = (title, suite) =>
  describe(title, hasShared ? suite : () => test('is skipped', ({ skip }) => skip('it needs the folder ../shared')));
