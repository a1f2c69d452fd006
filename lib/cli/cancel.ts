import type { RunRecord } from '../results/record.ts';
import { readRun } from '../results/runs.ts';
import { InputError } from '../runtime/errors.ts';
import { runRef } from '../steps/run.ts';
import { stopRun } from '../steps/stop.ts';
import type { RunRef } from '../targets/target.ts';
import { EXIT, print, printable, printJson } from './output.ts';
import { isDriven } from './owner.ts';
import { Progress } from './progress.ts';
import { wrapUpDeadRun } from './revive.ts';
import { findRun, openWorld, type StoreOptions } from './store.ts';

const LOOK_MS = 200;
/** An owner on another machine may be dead, and cannot be asked. */
const PATIENCE_MS = 5 * 60_000;

/** Its own process sees the fence and tears down. If that has died, this one does. */
async function awaitOwner(run: RunRef, { target }: RunRecord): Promise<void> {
  const { clock, results } = run.world;
  const deadline = clock.now() + PATIENCE_MS;
  const pending = async (): Promise<boolean> => (await readRun(results.blobs, run.id))?.teardown.status === 'pending';
  while ((await isDriven(run)) && (await pending()) && clock.now() < deadline) await clock.sleep(LOOK_MS);
  if (await pending()) await wrapUpDeadRun(run, target);
}

export async function main([name = '']: string[], options: StoreOptions & { detach?: boolean }): Promise<number> {
  const world = await openWorld(options);
  const before = await findRun(world.results, name);
  const run = runRef(world, before.id);
  const active = before.teardown.status === 'pending';
  if (active && before.target === 'eks' && !world.stack)
    throw new InputError(`Run ${run.id} is on eks: name its deployment with --stack.`);
  if (active) await stopRun(run, 'cancelled', 'cancelled by `eksbench cancel`');

  if (active && before.target === 'eks' && world.stack) {
    const { followExecution, sweepStack } = await import('./deployed.ts');
    const progress = new Progress(run);
    // The fence alone stops a live execution, and the scheduled sweep finds a dead one.
    await sweepStack(world, world.stack, { runId: run.id }).catch((error) => progress.say(String(error)));
    if (!options.detach) await followExecution(run, world.stack, progress);
  } else if (active && !(options.detach && (await isDriven(run)))) {
    await awaitOwner(run, before);
  }

  const record = await findRun(world.results, run.id);
  const { status, leftovers } = record.teardown;
  if (options.json) printJson(record);
  else if (status === 'pending') print(`Run ${run.id} is stopping.`);
  else
    print(
      printable(
        [
          `Run ${run.id} ${active ? 'is' : 'had already ended:'} ${record.status}; teardown ${status}.`,
          ...leftovers.map(({ type, id }) => `  ${type} ${id}`),
        ].join('\n'),
      ),
    );
  return status === 'leaked' ? EXIT.leaked : EXIT.ok;
}
