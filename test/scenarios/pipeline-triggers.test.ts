import { expect, test } from 'vitest';
import { firingInput } from '../../lib/triggers/rules.ts';
import { config } from './configs.ts';
import { account, MINUTE } from './eks-runs.ts';

const outcomes = (stack) => stack.records().map(({ trigger, status }) => `${trigger} ${status}`);

test('a drop starts one run however often its event comes, and dropping it again starts another', async () => {
  const { sim, stack } = account();
  sim.events.deliveries = () => 3;
  await stack.run(config());
  await stack.run(config());
  expect(outcomes(stack)).toEqual(['drop succeeded', 'drop succeeded']);
  expect([stack.executions().length, sim.sns.messages.length]).toEqual([2, 2]);
});

test.each([false, true])('a key with a space and a plus runs (events encode keys: %s)', async (encodeKeys) => {
  const { sim, stack } = account({ s3: { encodeKeys } });
  stack.drop('my team/a+b.yml', config());
  await sim.settle();
  expect(outcomes(stack)).toEqual(['drop succeeded']);
});

test('side files start nothing', async () => {
  const { sim, stack } = account();
  stack.drop('job.yaml', { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'mine' } });
  stack.drop('code/train.py', 'print(1)');
  await sim.settle();
  expect([stack.executions(), stack.records(), sim.failures()]).toEqual([[], [], []]);
});

test('a bad config creates nothing, and leaves a failed record that says why', async () => {
  const { sim, stack } = account();
  const record = await stack.run(config({ limts: {} }));
  expect(record).toMatchObject({ name: 'hello', status: 'failed', reason: expect.stringMatching(/limts.*limits/s) });
  expect(await stack.results.index.runs({ limit: 5 })).toMatchObject([{ id: record.id, status: 'failed' }]);
  expect(sim.cloud.calls.filter(({ operation }) => operation.startsWith('Create'))).toEqual([]);
  expect(stack.executions()).toMatchObject([{ status: 'FAILED' }]);
});

test("the stack's schedule starts a config by key", async () => {
  const { sim, stack } = account();
  sim.events.deliveries = () => 0;
  stack.drop('nightly.yaml', config());
  await sim.scheduler.fire({
    Target: { Arn: stack.deployment.scheduleTargetArn, Input: firingInput('configs/nightly.yaml', 'stack') },
  });
  await sim.settle();
  expect(outcomes(stack)).toEqual(['schedule succeeded']);
});

test("a config's own schedule runs it at each firing, but not while the last one runs", async () => {
  const { sim, stack } = account();
  stack.drop('nightly.yaml', config({ schedule: 'cron(0 3 * * ? *)', limits: { maxCost: 50 } }));
  await sim.settle();
  const [schedule] = sim.scheduler.schedules(stack.deployment.scheduleGroup);
  for (const minutes of [5, 60, 60])
    await Promise.all([sim.scheduler.fire(schedule), sim.clock.sleep(minutes * MINUTE)]);
  expect(outcomes(stack)).toEqual(['schedule succeeded', 'schedule skipped', 'schedule succeeded']);
});

test('runs beyond the limit wait their turn, and their clocks start when they do', async () => {
  const { sim, stack } = account();
  stack.configure({ maxConcurrentRuns: 2 });
  let [clusters, most] = [0, 0];
  sim.compute.on('cluster-active', () => (most = Math.max(most, ++clusters)));
  sim.compute.on('cluster-deleted', () => clusters--);
  for (let n = 0; n < 7; n++) stack.drop(`${n}.yaml`, config({ name: `c${n}`, limits: { maxDuration: '50m' } }));
  await sim.settle();
  expect([most, outcomes(stack), sim.leftovers()]).toEqual([2, Array(7).fill('drop succeeded'), []]);
});
