import type { World } from '../runtime/world.ts';
import { DONE, type Target } from '../targets/target.ts';
import type { Answer, RunMessage } from './messages.ts';
import { loadRun } from './run.ts';
import { stopRun } from './stop.ts';
import { mayKeepWarm } from './teardown.ts';

const LONGEST_MS = 5 * 60_000;

/** Teardown has no way into Kubernetes, so a cluster that is to stay warm is emptied here. */
export async function clearClusterStep(
  world: World,
  { runId }: RunMessage,
  target: Pick<Target, 'clearCluster'>,
): Promise<Answer<RunMessage>> {
  const run = await loadRun(world, runId);
  const stop = await stopRun(run, 'finished');
  const worthIt = world.clock.now() < stop.at + LONGEST_MS && (await mayKeepWarm(run, stop));
  return { runId, ...(worthIt ? await target.clearCluster(run) : DONE) };
}
