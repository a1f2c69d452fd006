import { describe, expect, it } from 'vitest';
import { account, CONFIG, scheduled } from './account.ts';

const NIGHTLY = 'cron(0 3 * * ? *)';

describe('a dropped config', () => {
  it('starts one run however often its event comes, and another when it is dropped again', async () => {
    const { sim, stack, holdEvents, deliver } = account();
    const events = holdEvents();
    stack.drop('hello.yaml', CONFIG);
    await Promise.all([deliver('config-changed', events[0]), deliver('config-changed', events[0])]);
    await deliver('config-changed', { ...events[0], time: new Date(sim.clock.now()).toISOString() });
    expect(stack.records()).toMatchObject([{ name: 'hello', trigger: 'drop', status: 'succeeded' }]);

    stack.drop('hello.yaml', CONFIG);
    await deliver('config-changed', events[1]);
    expect(stack.records().map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
    expect(events).toHaveLength(2);
  });

  it('runs as it was dropped, though it is replaced before its event comes', async () => {
    const { sim, stack } = account();
    stack.drop('a.yaml', { ...CONFIG, name: 'first' });
    stack.drop('a.yaml', { ...CONFIG, name: 'second' });
    await sim.settle();
    expect(
      stack
        .records()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['first', 'second']);
  });

  it('is told from its repeat by the sequencer in a bucket without versioning', async () => {
    const { sim, stack, holdEvents, deliver } = account();
    sim.s3.operations.HeadObject = ((head) => (input) => ({ ...head(input), VersionId: undefined }))(
      sim.s3.operations.HeadObject,
    );
    const events = holdEvents();
    for (const _ of [1, 2]) stack.drop('a.yaml', CONFIG);
    for (const event of events) delete event.detail.object['version-id'];
    for (const event of [...events, ...events]) await deliver('config-changed', event);
    expect(stack.records()).toHaveLength(2);
  });

  it.each([false, true])(
    'is found under a key with spaces, a plus or a percent sign (events encode keys: %s)',
    async (encodeKeys) => {
      const { sim, stack } = account({ s3: { encodeKeys } });
      const files = { 'a b.yaml': 'space', 'a+b.yaml': 'plus', '100% é/a%20b.YML': 'percent' };
      for (const [path, name] of Object.entries(files)) stack.drop(path, { ...CONFIG, name });
      await sim.settle();
      expect(
        stack
          .records()
          .map(({ name, status }) => `${name} ${status}`)
          .sort(),
      ).toEqual(['percent succeeded', 'plus succeeded', 'space succeeded']);
    },
  );

  it('that is bad creates nothing, and leaves a record that says why', async () => {
    const { sim, stack } = account();
    const record = await stack.run({ ...CONFIG, limitz: {} });
    expect(record).toMatchObject({ status: 'failed', reason: expect.stringMatching(/limitz.*limits/s) });
    expect(sim.cloud.calls.filter(({ operation }) => /^Create/.test(operation))).toEqual([]);
  });
});

it.each([
  ['job.yaml', 'apiVersion: batch/v1\nkind: Job\nmetadata: { name: mine }\n'],
  ['values.yaml', 'replicaCount: 2\n'],
  ['train.py', 'experiments = []\n'],
  ['src/vocab.json', JSON.stringify(Object.fromEntries(Array.from({ length: 40_000 }, (_, i) => [`token${i}`, i])))],
  ['folder/', ''],
])('the side file %s starts nothing', async (path, text) => {
  const { sim, stack } = account();
  stack.drop(path, text);
  await sim.settle();
  expect([stack.executions(), stack.records(), sim.failures()]).toEqual([[], [], []]);
});

describe('a config with a schedule', () => {
  it('is scheduled rather than run, and the schedule follows the file', async () => {
    const { sim, stack, schedules, remove } = account({ s3: { encodeKeys: true } });
    const expressions = () => sim.settle().then(() => schedules().map((each) => each.ScheduleExpression));
    stack.drop('my nightly.yaml', scheduled(NIGHTLY));
    expect(await expressions()).toEqual([NIGHTLY]);
    stack.drop('my nightly.yaml', scheduled('rate(2 hours)'));
    expect(await expressions()).toEqual(['rate(2 hours)']);
    remove('my nightly.yaml');
    expect(await expressions()).toEqual([]);
    expect(stack.executions()).toEqual([]);
  });

  it('loses its schedule, and runs at once, when the key is taken out', async () => {
    const { sim, stack, schedules } = account();
    stack.drop('config.yaml', scheduled(NIGHTLY));
    await sim.settle();
    expect((await stack.run(CONFIG)).status).toBe('succeeded');
    expect(schedules()).toEqual([]);
  });

  it.each([[[0, 1, 2]], [[2, 1, 0]], [[2, 0, 1]], [[1, 2, 0, 1]]])(
    'ends as its last version says, with events in the order %j',
    async (order) => {
      const { stack, schedules, remove, holdEvents, deliver } = account();
      const events = holdEvents();
      stack.drop('a.yaml', scheduled('rate(1 hour)'));
      remove('a.yaml');
      stack.drop('a.yaml', scheduled(NIGHTLY));
      for (const index of order) await deliver('config-changed', events[index]);
      expect(schedules().map((each) => each.ScheduleExpression)).toEqual([NIGHTLY]);
    },
  );

  it('is not left scheduled when it is deleted while its schedule is being made', async () => {
    const { sim, stack, schedules, remove, holdEvents, deliver } = account();
    const events = holdEvents();
    stack.drop('a.yaml', scheduled(NIGHTLY));
    sim.cloud.fault = ({ operation }) => void (operation === 'CreateSchedule' && remove('a.yaml'));
    await deliver('config-changed', events[0]);
    expect(schedules()).toEqual([]);
  });

  it('keeps apart keys that differ only where a schedule name cannot', async () => {
    const { sim, stack, schedules } = account();
    const paths = ['a b.yaml', 'a_b.yaml', `x/${'long'.repeat(30)}.yaml`, `y/${'long'.repeat(30)}.yaml`];
    for (const path of paths) stack.drop(path, scheduled(NIGHTLY));
    await sim.settle();
    expect(schedules()).toHaveLength(4);
  });

  it.each([
    ['no maxCost', { ...CONFIG, schedule: NIGHTLY }, /maxCost/],
    ['a bad expression', scheduled('every night'), /every night/],
    ['a bad experiment', { ...scheduled(NIGHTLY), experiments: [{ ...CONFIG.experiments[0], repeet: 2 }] }, /repeet/],
    ['another region', { ...scheduled(NIGHTLY), region: 'eu-west-1' }, /eu-west-1/],
    ['no cluster', { ...scheduled(NIGHTLY), cluster: undefined }, /eks/],
  ])('with %s has no schedule, and one failed record says why', async (_, config, reason) => {
    const { sim, stack, schedules } = account();
    stack.drop('config.yaml', scheduled(NIGHTLY));
    await sim.settle();
    sim.events.deliveries = () => 2;
    expect(await stack.run(config)).toMatchObject({
      name: 'hello',
      status: 'failed',
      reason: expect.stringMatching(reason),
    });
    expect([schedules(), sim.leftovers(), sim.sns.messages.length]).toEqual([[], [], 1]);
  });

  it('is scheduled though its manifest has not arrived yet', async () => {
    const { sim, stack, schedules } = account();
    stack.drop('a.yaml', { ...scheduled(NIGHTLY), experiments: [{ name: 'mine', manifest: './job.yaml' }] });
    await sim.settle();
    expect([schedules().length, stack.records()]).toEqual([1, []]);
  });
});
