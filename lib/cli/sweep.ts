import pMap from 'p-map';
import { activeRuns } from '../results/active.ts';
import { readRun, rebuildIndex } from '../results/runs.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { runRef } from '../steps/run.ts';
import type { Swept } from '../steps/sweep.ts';
import { EXIT, print, printable, printJson, warn } from './output.ts';
import { isDriven } from './owner.ts';
import { wrapUpDeadRun } from './revive.ts';
import { openWorld, type StoreOptions } from './store.ts';

const WORDS: Record<Swept['state'], string> = {
  running: 'is running, and was left alone',
  dead: 'is dead, and would be torn down',
  overdue: 'is past its time, and is being torn down',
  recovering: 'is being torn down',
  settling: 'is torn down, and will be looked at once more',
  closed: 'is torn down',
  leaked: 'has left something behind',
  error: 'could not be swept',
};

async function sweepOwnRuns(world: World, dryRun: boolean): Promise<Swept[]> {
  const own = (await activeRuns(world.results.blobs)).filter(({ target }) => target !== 'eks');
  return pMap(
    own,
    async ({ runId, target }): Promise<Swept> => {
      const run = runRef(world, runId);
      try {
        if (await isDriven(run)) return { runId, state: 'running', leftovers: [] };
        if (dryRun) return { runId, state: 'dead', leftovers: [] };
        await wrapUpDeadRun(run, target);
        const leftovers = (await readRun(world.results.blobs, runId))?.teardown.leftovers ?? [];
        return { runId, state: leftovers.length > 0 ? 'leaked' : 'closed', leftovers };
      } catch (error) {
        return { runId, state: 'error', leftovers: [{ type: 'error', id: runId, detail: messageOf(error) }] };
      }
    },
    { concurrency: 8 },
  );
}

export async function main(
  _: string[],
  options: StoreOptions & { dryRun?: boolean; reindex?: boolean },
): Promise<number> {
  const { dryRun = false } = options;
  const world = await openWorld(options);
  const swept = await sweepOwnRuns(world, dryRun);
  if (world.stack) swept.push(...(await (await import('./deployed.ts')).sweepStack(world, world.stack, { dryRun })));
  if (options.reindex && !dryRun) warn(`Indexed ${await rebuildIndex(world.results, world.log)} runs.`);

  const lines = swept.flatMap(({ runId, state, leftovers }) => [
    `${runId} ${WORDS[state]}`,
    ...leftovers.map(({ type, id, detail }) => `  ${type} ${id}${detail ? `: ${detail}` : ''}`),
  ]);
  if (options.json) printJson(swept);
  else print(printable(lines.join('\n')) || 'Nothing to sweep.');
  return swept.some(({ leftovers }) => leftovers.length > 0) ? EXIT.leaked : EXIT.ok;
}
