import { expect, test } from 'vitest';
import { config, EFA_LINE, experiment } from '../scenarios/configs.ts';
import { account, expectClean, succeed } from '../scenarios/eks-runs.ts';
import { throttleBeyond } from '../sim/throttling.ts';

const TIMEOUT = 900_000;
const limits = { maxCost: 1_000_000, maxDuration: '80h' };
const statusesOf = (items) => [...new Set(items.map(({ status }) => status))];

test('1,000 trials over 10 pools', { timeout: TIMEOUT }, async () => {
  const { sim, stack } = account({ lean: true });
  const type = ['g5', 'g6'].flatMap((family) => ['', 2, 12, 48].map((size) => `${family}.${size}xlarge`));
  type.push('p4d.24xlarge', 'p5.48xlarge');
  const each = experiment({
    matrix: { type },
    nodes: { instanceType: '${{ matrix.type }}' },
    repeat: 100,
    command: 'sleep 5; echo score 1',
  });
  const record = await succeed({ sim, stack }, config({ limits, experiments: [each] }));
  expect([record.trials.length, new Set(record.trials.map(({ pool }) => pool)).size]).toEqual([1000, 10]);
  expect(sim.workloads.started).toHaveLength(1000);
});

test('1,000 trials on one pool, whose execution hands over before its history fills', {
  timeout: TIMEOUT,
}, async () => {
  const { sim, stack } = account({ lean: true });
  await succeed(
    { sim, stack },
    config({ limits, experiments: [experiment({ repeat: 1000, command: 'echo score 1' })] }),
  );
  expect(sim.workloads.started).toHaveLength(1000);
  expect(stack.executions('pool').length).toBeGreaterThan(1);
  expect(statusesOf(stack.executions('pool'))).toEqual(['SUCCEEDED']);
});

test.each([1000, 10])(
  'a trial of 72 hours, with %i Lambdas allowed',
  { timeout: TIMEOUT },
  async (lambdaConcurrency) => {
    const { sim, stack } = account({ lean: true, lambdaConcurrency });
    const lines = Array.from({ length: 72 * 60 }, (_, minute) => `minute ${minute} score 1`);
    sim.workloads.script(() => ({ seconds: 72 * 3600, lines }));
    const { id, trials } = await succeed({ sim, stack }, config({ limits }));
    expect(stack.file(id, `trials/${trials[0].id}/logs/worker-0.log`)).toBe(`${lines.join('\n')}\n`);
    expect(sim.failures()).toEqual([]);
  },
);

test('a trial on 256 nodes whose replicas all log', { timeout: TIMEOUT }, async () => {
  const { sim, stack } = account({ lean: true });
  const linesOf = (rank) => [
    EFA_LINE,
    ...Array.from({ length: 100 }, (_, step) => `rank ${rank} step ${step} score 1`),
  ];
  sim.workloads.script(({ metadata }) => ({
    seconds: 1000,
    lines: linesOf(metadata.labels['batch.kubernetes.io/job-completion-index']),
  }));
  const wide = experiment({ nodes: { instanceType: 'p5.48xlarge' }, replicas: 256 });
  const { id, trials } = await succeed({ sim, stack }, config({ limits, experiments: [wide] }));
  expect(new Set(sim.workloads.started.map(({ pod }) => pod.spec.nodeName)).size).toBe(256);
  for (let rank = 0; rank < 256; rank++) {
    expect(stack.file(id, `trials/${trials[0].id}/logs/worker-${rank}.log`)).toBe(`${linesOf(rank).join('\n')}\n`);
  }
  expect(sim.failures()).toEqual([]);
});

test('50 simultaneous runs under throttling', { timeout: TIMEOUT }, async () => {
  const { sim, stack } = account({ lean: true });
  stack.configure({ maxConcurrentRuns: 50 });
  const throttled = throttleBeyond(sim, {
    EKS: 5,
    EC2: 10,
    'Auto Scaling': 4,
    Pricing: 2,
    'Service Quotas': 2,
    FSx: 2,
    EFS: 2,
    'CloudWatch Logs': 5,
    'Elastic Load Balancing': 4,
    'Elastic Load Balancing v2': 4,
  });
  let [clusters, most] = [0, 0];
  sim.compute.on('cluster-active', () => (most = Math.max(most, ++clusters)));
  sim.compute.on('cluster-deleted', () => clusters--);
  for (let n = 0; n < 50; n++) stack.drop(`${n}.yaml`, config({ name: `c${n}` }));
  await sim.settle();
  const records = stack.records();
  expect(records.map(({ status, reason }) => [status, reason])).toEqual(Array(50).fill(['succeeded', null]));
  for (const record of records) expectClean(sim, record);
  expect(most).toBe(50);
  expect(throttled.count).toBeGreaterThan(500);
});
