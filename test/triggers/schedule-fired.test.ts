import { expect, it } from 'vitest';
import { firingInput } from '../../lib/triggers/rules.ts';
import { account, CONFIG, scheduled } from './account.ts';

async function withSchedule(path = 'hourly.yaml') {
  const all = account();
  all.stack.drop(path, scheduled('rate(1 hour)'));
  await all.sim.settle();
  const [schedule] = all.schedules();
  return { ...all, fire: () => all.sim.scheduler.fire(schedule) };
}

const firing = (sim, key, owner) =>
  JSON.parse(
    firingInput(key, owner).replace('<aws.scheduler.scheduled-time>', new Date(sim.clock.now()).toISOString()),
  );

it('runs the config, skips a firing while that run goes on, and runs again once it has ended', async () => {
  const { sim, stack, fire } = await withSchedule('a <aws.scheduler.attempt-number> "b".yaml');
  fire();
  await sim.clock.sleep(5 * 60_000);
  fire();
  await sim.settle();
  fire();
  await sim.settle();

  const [first, second, third] = stack.records();
  expect(first).toMatchObject({ name: 'hello', trigger: 'schedule', status: 'succeeded' });
  expect(second).toMatchObject({ name: 'hello', status: 'skipped', reason: expect.stringContaining(first.id) });
  expect(third.status).toBe('succeeded');
  expect(stack.executions()).toHaveLength(2);
});

it('does nothing more when a firing that ran, or was skipped, is delivered again', async () => {
  const { sim, stack, deliver } = await withSchedule();
  const ran = firing(sim, 'configs/hourly.yaml', 'config');
  const running = Promise.all([deliver('schedule-fired', ran), deliver('schedule-fired', ran)]);
  await sim.clock.sleep(60_000);
  const skipped = firing(sim, 'configs/hourly.yaml', 'config');
  await Promise.all([running, deliver('schedule-fired', skipped)]);
  for (const event of [ran, skipped]) await deliver('schedule-fired', event);
  expect(stack.records().map(({ status }) => status)).toEqual(['succeeded', 'skipped']);
  expect(stack.executions()).toHaveLength(1);
});

it('lets only one of two firings that race run', async () => {
  const { sim, stack, deliver } = await withSchedule();
  const late = firing(sim, 'configs/hourly.yaml', 'config');
  await sim.clock.sleep(3600_000);
  await Promise.all(
    [late, firing(sim, 'configs/hourly.yaml', 'config')].map((event) => deliver('schedule-fired', event)),
  );
  expect(
    stack
      .records()
      .map(({ status }) => status)
      .sort(),
  ).toEqual(['skipped', 'succeeded']);
});

it("removes a schedule whose config's deletion was never reported, and runs nothing", async () => {
  const { sim, stack, fire, schedules, remove, holdEvents } = await withSchedule();
  holdEvents();
  remove('hourly.yaml');
  fire();
  await sim.settle();
  expect([schedules(), stack.executions()]).toEqual([[], []]);
});

it('runs a config that the stack schedules by its key, and records a key that holds none', async () => {
  const { sim, stack, deliver, holdEvents } = account();
  holdEvents();
  stack.drop('plain.yaml', CONFIG);
  await deliver('schedule-fired', firing(sim, 'configs/plain.yaml', 'stack'));
  await deliver('schedule-fired', firing(sim, 'configs/absent.yaml', 'stack'));
  expect(stack.records()).toMatchObject([
    { trigger: 'schedule', status: 'succeeded' },
    { status: 'failed', reason: expect.stringContaining('configs/absent.yaml') },
  ]);
});
