import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { startRun } from '../cli/cli.ts';

export const IMAGE = process.env.EKSBENCH_IMAGE ?? 'localhost/busybox:1';
/** The lab's state folder. Absent on any other cluster. */
export const LAB = process.env.EKSBENCH_LAB;

export const kubectl = (args, input = undefined) =>
  execFileSync('kubectl', args, { input, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 });

export const uniqueName = () => `test-${randomUUID().slice(0, 8)}`;

/** The name of a namespace for a run to make, which goes even if the test fails. */
export function newNamespace() {
  const name = uniqueName();
  onTestFinished(() => void kubectl(['delete', 'namespace', name, '--ignore-not-found', '--wait=false']));
  return name;
}

/** A namespace that exists before the run, and goes when the test ends. */
export function ownNamespace() {
  const name = newNamespace();
  kubectl(['create', 'namespace', name]);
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

/** Starts a config on target kubernetes. Experiments get the test image unless they name another. */
export function startOnCluster(config, options) {
  const experiments = config.experiments.map((entry) => (entry.manifest ? entry : { image: IMAGE, ...entry }));
  return startRun({ target: 'kubernetes', ...config, experiments }, options);
}
