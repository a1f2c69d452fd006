import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, inScratchFolder, node, row, timeInTurn } from './timing.ts';

/** The whole command's time, less that of a run of one trial, over the further trials. */
export const measure = () =>
  inScratchFolder((cwd) => {
    const runOf = (repeat) => () => {
      const experiment = {
        name: 'a',
        command: 'echo score 1',
        repeat,
        metrics: [{ name: 'score', pattern: 'score (\\S+)' }],
      };
      writeFileSync(join(cwd, 'c.json'), JSON.stringify({ name: `x${repeat}`, experiments: [experiment] }));
      node([CLI, 'run', 'c.json'], { cwd });
    };
    const [one, hundred, thousand] = timeInTurn([1, 100, 1000].map(runOf), 3);
    return [row('overhead per trial on local, of 1,000', (thousand - one) / 999, 'of 100', (hundred - one) / 99)];
  });
