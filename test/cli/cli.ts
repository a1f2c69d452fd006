import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eksbench, folderWith } from '../integration/cluster.ts';

export { eksbench, folderWith };

export const SCORE = { name: 'score', pattern: 'score (\\S+)', better: 'higher' };

/** Starts a config in a folder of its own. What it resolves to can also run further commands there. */
export function startRun(config, { files = {}, env = {}, args = [] } = {}) {
  const cwd = folderWith({ ...files, 'eksbench.json': JSON.stringify({ name: 'test', ...config }) });
  const cli = (...words) => eksbench(words, { cwd, env });
  const started = cli('run', 'eksbench.json', '--json', ...args);
  const ended = started.then((result) => {
    const record = result.stdout ? JSON.parse(result.stdout) : undefined;
    const trial = (experiment) => record.trials.find((candidate) => candidate.experiment === experiment);
    const path = (experiment, file) => join(cwd, 'results/runs', record.id, 'trials', trial(experiment).id, file);
    return { ...result, cwd, cli, record, trial, path, read: (...file) => readFileSync(path(...file), 'utf8') };
  });
  return Object.assign(ended, { cwd, cli, child: started.child });
}
