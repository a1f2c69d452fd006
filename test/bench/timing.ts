import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { median } from 'd3-array';

export const ROOT = join(import.meta.dirname, '../..');
export const CLI = join(ROOT, 'dist/cli/eksbench.js');

export const node = (args, options = {}) =>
  execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 30, ...options });

/** The median milliseconds of each action. They take turns, so that a busy moment slows them all. */
export function timeInTurn(actions, rounds) {
  const times = actions.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, action] of actions.entries()) {
      const start = performance.now();
      action();
      times[index].push(performance.now() - start);
    }
  }
  return times.map((samples) => median(samples));
}

export const row = (what, ours, name, theirs) => ({
  what,
  ours: `${ours.toFixed(1)} ms`,
  against: `${name}: ${theirs.toFixed(1)} ms`,
  ratio: Number((ours / theirs).toFixed(2)),
});

export async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
