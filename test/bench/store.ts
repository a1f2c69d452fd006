import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blobIndex } from '../../lib/results/blob-index.ts';
import { folderBlobs } from '../../lib/results/folder-blobs.ts';
import { runIdFor } from '../../lib/results/run-id.ts';
import { saveRun } from '../../lib/results/runs.ts';
import { CLI, inScratchFolder, node, row, timeInTurn } from './timing.ts';

/** Copies of a real run of 12 trials, an hour apart, under ten names. */
async function fill(folder, record, count) {
  const blobs = folderBlobs(folder);
  const results = { blobs, index: blobIndex(blobs, console) };
  for (let index = 0; index < count; index++) {
    const at = Date.parse(record.startedAt) - index * 3_600_000;
    await saveRun(results, {
      ...record,
      id: runIdFor(at),
      name: `n${index % 10}`,
      startedAt: new Date(at).toISOString(),
    });
  }
  return folder;
}

export const measure = () =>
  inScratchFolder(async (cwd) => {
    const metrics = [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }];
    const experiment = {
      name: 'a',
      command: 'echo score ${{ matrix.n }}',
      matrix: { n: [1, 2, 3, 4] },
      repeat: 3,
      metrics,
    };
    writeFileSync(join(cwd, 'c.json'), JSON.stringify({ name: 'n0', experiments: [experiment] }));
    const record = JSON.parse(node([CLI, 'run', 'c.json', '--json'], { cwd }));
    const folders = [await fill(join(cwd, 'large'), record, 10_000), await fill(join(cwd, 'small'), record, 1000)];
    return [['list'], ['history', 'n0']].map((words) => {
      const [large, small] = timeInTurn(
        folders.map((folder) => () => node([CLI, ...words, '--results', folder])),
        7,
      );
      return row(`${words[0]} in a folder of 10,000 runs`, large, 'of 1,000', small);
    });
  });
