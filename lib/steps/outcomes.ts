import type { Teardown } from '../results/record.ts';
import { timestamp } from '../runtime/clock.ts';
import type { World } from '../runtime/world.ts';
import { announce } from './announce.ts';
import { finishRun } from './finish.ts';
import { type Header, runRef } from './run.ts';
import { stopRun } from './stop.ts';

export interface Unstarted {
  runId: string;
  name: string;
  trigger: string;
  status: 'skipped' | 'failed';
  reason: string;
}

/** Leaves the record of a run that a trigger did not start. */
export async function recordWithoutRunning(
  world: World,
  { runId, name, trigger, status, reason }: Unstarted,
): Promise<void> {
  const run = runRef(world, runId);
  await Promise.all([
    run.state.create<Header>('header', {
      name,
      trigger,
      target: 'eks',
      startedAt: timestamp(world.clock),
      checks: [],
      notes: [],
    }),
    run.state.create<Teardown>('teardown', { status: 'clean', leftovers: [] }),
    stopRun(run, status === 'failed' ? 'refused' : status, reason),
  ]);
  await finishRun(run, { announce });
}
