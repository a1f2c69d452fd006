import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const CLI = join(import.meta.dirname, '../../dist/cli/eksbench.js');
const IMAGE = process.env.EKSBENCH_IMAGE ?? 'localhost/busybox:1';
const COMMAND = 'sleep 1; echo score 1';
const TRIALS = 20;

const run = (program, args, options = {}) =>
  execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', ...options });

function kubectlLoop(namespace) {
  const kubectl = (args, input = undefined) => run('kubectl', ['-n', namespace, ...args], { input });
  const pod = { restartPolicy: 'Never', containers: [{ name: 'main', image: IMAGE, command: ['sh', '-c', COMMAND] }] };
  const began = performance.now();
  for (let trial = 0; trial < TRIALS; trial++) {
    const name = `loop-${trial}`;
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec: { template: { spec: pod } } };
    kubectl(['create', '-f', '-'], JSON.stringify(job));
    kubectl(['wait', '--for=condition=Complete', '--timeout=120s', `job/${name}`]);
    if (kubectl(['logs', `job/${name}`]) !== 'score 1\n') throw new Error(`${name} did not print its score`);
    kubectl(['delete', `job/${name}`]);
  }
  return (performance.now() - began) / 1000;
}

/** From the first trial's launch to the launch of one more than are counted, as the loop leaves out its set-up too. */
function eksbench(namespace, cwd) {
  const metrics = [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }];
  const experiments = [{ name: 'second', image: IMAGE, command: COMMAND, repeat: TRIALS + 1, metrics }];
  writeFileSync(
    join(cwd, 'bench.json'),
    JSON.stringify({ name: 'overhead', target: 'kubernetes', namespace, experiments }),
  );
  const { trials } = JSON.parse(run(process.execPath, [CLI, 'run', 'bench.json', '--json'], { cwd }));
  const launches = trials.map(({ phases }) => Date.parse(phases[0].at));
  return (Math.max(...launches) - Math.min(...launches)) / 1000;
}

/** Seconds of overhead per one-second trial on the cluster of KUBECONFIG. `ratio` is how many times less ours is. */
export async function measure() {
  const namespace = `bench-${randomUUID().slice(0, 8)}`;
  const cwd = mkdtempSync(join(tmpdir(), 'eksbench-bench-'));
  run('kubectl', ['create', 'namespace', namespace]);
  try {
    const [ours, against] = [eksbench(namespace, cwd), kubectlLoop(namespace)].map((seconds) => seconds / TRIALS - 1);
    const what = `seconds of overhead per trial on a cluster, against a kubectl loop (${TRIALS} trials)`;
    return [{ what, ours, against, ratio: against / ours }];
  } finally {
    rmSync(cwd, { recursive: true });
    run('kubectl', ['delete', 'namespace', namespace]);
  }
}
