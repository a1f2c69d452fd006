import pMap from 'p-map';
import type { Leftover } from '../results/record.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import { executionArn, runningExecutions, stopExecution } from './executions.ts';
import { findPlanned, runRef } from './run.ts';
import { stopRun } from './stop.ts';
import { sweepAll } from './sweep.ts';

/** For a stack that is being destroyed: cancels every run, and gives what is still there. Call until that is nothing. */
export async function abandonAll(world: World): Promise<Leftover[]> {
  const running = await runningExecutions(world, deploymentOf(world).runMachineArn);
  const names = running.map(({ name = '' }) => name);
  const runs = names.filter((name) => !name.includes('-recover-'));
  await pMap(runs, (id) => stopRun(runRef(world, id), 'cancelled', 'the stack was destroyed'), { concurrency: 16 });
  // A run that waits for a slot may sleep for half an hour, and holds nothing that needs an orderly end.
  const wake = async (id: string): Promise<unknown> =>
    (await findPlanned(world, id)) ??
    stopExecution(world, executionArn(deploymentOf(world).runMachineArn, id), 'the stack was destroyed');
  await pMap(runs, wake, { concurrency: 16 });

  const swept = await sweepAll(world, { all: true });
  const unfinished = swept.filter(({ state, leftovers }) => state === 'recovering' && leftovers.length === 0);
  return [
    ...swept.flatMap(({ leftovers }) => leftovers),
    ...[...names, ...unfinished.map(({ runId }) => runId)].map((id) => ({ type: 'execution', id })),
  ];
}
