import { describe, expect, it } from 'vitest';
import { COMMANDS } from '../../../lib/targets/kubernetes/commands.ts';
import { asYaml, objectOf } from '../../jobs/samples.ts';
import { config, experiment } from '../../scenarios/configs.ts';
import { simulate } from '../../sim/harness.ts';

describe('trials on a simulated EKS cluster', () => {
  it('drop the page cache of every node before each trial but the first, and record the GPU and driver', async () => {
    const sim = simulate();
    sim.s3.put('datasets', 'c4/part-0', { size: 1000 });
    const storage = { data: { type: 's3', dataset: 's3://datasets/c4/' } };
    const record = await sim.deploy().run(config({ storage, experiments: [experiment({ replicas: 2, repeat: 3 })] }));
    expect(record.trials.map(({ status }) => status)).toEqual(['succeeded', 'succeeded', 'succeeded']);
    const drops = sim.workloads.executed.filter(({ command }) => command.join() === COMMANDS.dropPageCache.join());
    const perNode = new Map();
    for (const { pod } of drops) perNode.set(pod.spec.nodeName, (perNode.get(pod.spec.nodeName) ?? 0) + 1);
    expect([...perNode.values()]).toEqual([2, 2]);
    expect(record.trials[0].environment).toMatchObject({ driver: '580.65.06', instanceType: 'g6.2xlarge' });
  });

  it('keep the log of each of 1,000 tasks across hand-overs', async () => {
    const sim = simulate();
    sim.workloads.script((pod) => ({ seconds: 60, lines: [{ at: 30, text: `I am ${pod.metadata.name}` }] }));
    const stack = sim.deploy();
    const tasks = experiment({
      tasks: 1000,
      replicas: 50,
      metrics: [],
      nodes: { instanceType: 'c7i.2xlarge', count: 3 },
    });
    const {
      id,
      trials: [trial],
    } = await stack.run(config({ experiments: [tasks] }));
    expect(trial).toMatchObject({ status: 'succeeded', restarts: 0 });
    expect(trial.metrics.tasks_per_sec.value).toBeCloseTo(50 / 60, 1);
    for (let task = 0; task < 1000; task++) {
      const log = await stack.file(id, `trials/${trial.id}/logs/worker-${task}.log`);
      expect(String(log)).toMatch(new RegExp(`^I am \\S+-t0-${task}-\\w+\\n$`));
    }
  });
});

describe('a manifest’s extra containers', () => {
  async function runBeside(script, more = {}) {
    const container = (name, command) => ({ name, image: 'example/workload:1', command: ['sh', '-c', command] });
    const containers = [container('work', 'sleep 1500; echo score 41.5'), container('side', script)];
    const stack = simulate().deploy();
    const metrics = [{ ...experiment().metrics[0], across: 'mean' }];
    const { id, trials } = await stack.run(
      config({ experiments: [{ name: 'mine', manifest: 'job.yaml', metrics, ...more }] }),
      { 'job.yaml': asYaml([objectOf('job', { template: { spec: { containers } } })]) },
    );
    const log = await stack.file(id, `trials/${trials[0].id}/logs/worker-0.side.log`);
    return { ...trials[0], log: String(log) };
  }

  it('keep their logs across hand-overs, and give no metric', async () => {
    expect(await runBeside('echo score 1; sleep 1400; echo score 2; sleep infinity')).toMatchObject({
      status: 'succeeded',
      metrics: { score: { value: 41.5 } },
      log: 'score 1\nscore 2\n',
    });
  });

  it('fail the trial if one fails before the workload has ended', async () => {
    expect(await runBeside('sleep 5; echo bad flag; exit 3')).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('container side failed with exit code 3'),
      log: 'bad flag\n',
    });
  });

  it('do not hide a stall', async () => {
    const trial = await runBeside(`${'sleep 60; echo alive; '.repeat(30)}true`, { stallTimeout: '5m' });
    expect(trial.status).toBe('timed-out');
  });
});
