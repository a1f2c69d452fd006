import { expect, it } from 'vitest';
import { account, CONFIG } from './account.ts';

it.each(['ABORTED', 'TIMED_OUT'])('tears down a run whose execution is %s, with no sweep', async (status) => {
  const { sim, stack } = account();
  stack.sweeps = false;
  stack.drop('a.yaml', CONFIG);
  while (sim.workloads.started.length === 0) await sim.clock.sleep(30_000);
  stack.executions()[0].end(status);
  await sim.settle();
  expect(sim.leftovers()).toEqual([]);
  expect(stack.records()).toMatchObject([{ teardown: { status: 'clean' } }]);
  // The recovery ends as FAILED, and that starts no other.
  expect(stack.executions()).toHaveLength(2);
});
