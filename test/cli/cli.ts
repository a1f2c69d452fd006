import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

const CLI = join(import.meta.dirname, '../../dist/cli/eksbench.js');
export const SCORE = { name: 'score', pattern: 'score (\\S+)', better: 'higher' };

/** A folder that holds `files` and goes when the test ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Starts the built CLI. The promise of its end also carries the process. */
export function eksbench(args, { cwd, env = {} }) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const ended = new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output })));
  // A run that a failed test left going needs its results folder to tear down, so it ends before that goes.
  onTestFinished(async () => void (child.kill('SIGINT') && (await ended)));
  return Object.assign(ended, { child });
}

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
