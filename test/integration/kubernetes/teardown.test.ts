import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eksbench } from '../../cli/cli.ts';
import { kubectl, newNamespace, objectsOfRun, ownNamespace, runningPod, startOnCluster } from '../cluster.ts';

const experiments = [
  { name: 'done', command: 'echo score 1', metrics: [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }] },
  { name: 'endless', command: 'echo begun; sleep 600' },
];
const exists = (...what) => kubectl(['get', ...what, '--ignore-not-found', '-o', 'name']) !== '';

describe('teardown on target kubernetes', () => {
  it('follows Ctrl-C, keeps the log so far, and spares a namespace that existed and all else in it', async () => {
    const namespace = ownNamespace();
    kubectl(['-n', namespace, 'create', 'secret', 'generic', 'bystander']);
    kubectl(['-n', namespace, 'create', 'configmap', 'other-run']);
    kubectl(['-n', namespace, 'label', 'configmap', 'other-run', 'eksbench.dev/run=another']);
    const secrets = { TOKEN: { env: 'PLANTED' } };
    const config = { namespace, secrets, experiments: experiments.map((entry) => ({ ...entry, secrets: ['TOKEN'] })) };
    const started = startOnCluster(config, { env: { PLANTED: 'a-planted-value' } });
    await runningPod(namespace, 'sleep 600');
    started.child.kill('SIGINT');
    const run = await started;
    expect(run.code, run.stderr).toBe(130);
    expect(run.stderr).toContain('cancelled');
    const { stdout } = await eksbench(['list', '--json'], { cwd: started.cwd });
    const [{ id, teardown }] = JSON.parse(stdout);
    expect(teardown).toBe('clean');
    expect((await eksbench(['logs', id], { cwd: started.cwd })).stdout).toContain('begun');
    expect(objectsOfRun(id)).toEqual([]);
    expect(exists('-n', namespace, 'secret', 'bystander') && exists('-n', namespace, 'configmap', 'other-run')).toBe(
      true,
    );
  });

  it('is made by sweep after kill -9, on the cluster of the run and not the current context', async () => {
    const namespace = newNamespace();
    const started = startOnCluster({ namespace, experiments });
    await runningPod(namespace, 'sleep 600');
    started.child.kill('SIGKILL');
    await started;
    const config = JSON.parse(kubectl(['config', 'view', '--minify', '--flatten', '-o', 'json']));
    writeFileSync(join(started.cwd, 'moved'), JSON.stringify({ ...config, 'current-context': 'elsewhere' }));

    const swept = await eksbench(['sweep'], { cwd: started.cwd, env: { KUBECONFIG: 'moved' } });
    expect(swept.code, swept.stdout + swept.stderr).toBe(0);
    expect(exists('namespace', namespace)).toBe(false);
    const record = JSON.parse((await eksbench(['show', 'latest', '--json'], { cwd: started.cwd })).stdout);
    expect(record).toMatchObject({ status: 'failed', teardown: { status: 'clean' } });
    expect(record.trials[0]).toMatchObject({ status: 'succeeded', metrics: { score: { value: 1 } } });
  });

  it('leaves a namespace that it made to another run that is using it, which then deletes it', async () => {
    const namespace = newNamespace();
    const first = startOnCluster({ namespace, experiments: [{ name: 'first', command: 'sleep 601' }] });
    await runningPod(namespace, 'sleep 601');
    const second = startOnCluster({ namespace, experiments: [{ name: 'second', command: 'sleep 602' }] });
    await runningPod(namespace, 'sleep 602');
    first.child.kill('SIGINT');
    await first;
    expect((await runningPod(namespace, 'sleep 602')).metadata.deletionTimestamp).toBeUndefined();
    second.child.kill('SIGINT');
    await second;
    expect(exists('namespace', namespace)).toBe(false);
  });
});
