import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The tests get a temporary folder of their own. The CDK cleans up only when a process exits, and workers are killed. */
export default function setup() {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-tests-'));
  process.env.TMPDIR = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}
