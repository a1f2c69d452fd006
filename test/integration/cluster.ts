import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

export const IMAGE = process.env.EKSBENCH_IMAGE ?? 'localhost/busybox:1';
/** The lab's state folder. Absent on any other cluster. */
export const LAB = process.env.EKSBENCH_LAB;
const CLI = join(import.meta.dirname, '../../dist/cli/eksbench.js');

export const kubectl = (args, input = undefined) =>
  execFileSync('kubectl', args, { input, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 });

export const uniqueName = () => `test-${randomUUID().slice(0, 8)}`;

/** A namespace that exists before the run, and goes when the test ends. */
export function ownNamespace() {
  const name = uniqueName();
  kubectl(['create', 'namespace', name]);
  onTestFinished(() => void kubectl(['delete', 'namespace', name, '--wait=false']));
  return name;
}

export function objectsOfRun(id) {
  const kinds = 'namespaces,pods,jobs,services,secrets,configmaps,deployments';
  return kubectl(['get', kinds, '-A', '-l', `eksbench.dev/run=${id}`, '-o', 'name'])
    .split('\n')
    .filter(Boolean);
}

/** Waits for a pod whose command holds `text`. */
export function runningPod(namespace, text = '') {
  const find = () =>
    JSON.parse(kubectl(['-n', namespace, 'get', 'pods', '-o', 'json'])).items.find(
      ({ spec, status }) => status.phase === 'Running' && spec.containers[0].command.join().includes(text),
    );
  return vi.waitUntil(find, { timeout: 90_000, interval: 500 });
}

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
  onTestFinished(() => void child.kill('SIGINT'));
  return Object.assign(new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output }))), { child });
}

/** Starts a config on target kubernetes. Experiments get the test image unless they name another. */
export function startOnCluster(config, { files = {}, env = {} } = {}) {
  const experiments = config.experiments.map((entry) => (entry.manifest ? entry : { image: IMAGE, ...entry }));
  const text = JSON.stringify({ name: 'test', target: 'kubernetes', ...config, experiments });
  const cwd = folderWith({ ...files, 'eksbench.json': text });
  const started = eksbench(['run', 'eksbench.json', '--json'], { cwd, env });
  const ended = started.then((result) => {
    const record = result.stdout ? JSON.parse(result.stdout) : undefined;
    const trial = (experiment) => record.trials.find((candidate) => candidate.experiment === experiment);
    const path = (experiment, file) => join(cwd, 'results/runs', record.id, 'trials', trial(experiment).id, file);
    return { ...result, cwd, record, trial, path, read: (...file) => readFileSync(path(...file), 'utf8') };
  });
  return Object.assign(ended, { cwd, child: started.child });
}
