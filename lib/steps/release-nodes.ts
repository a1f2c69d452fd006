import { timestamp } from '../runtime/clock.ts';
import type { World } from '../runtime/world.ts';
import type { Target } from '../targets/target.ts';
import { type LaneMessage, onward } from './messages.ts';
import { endPhase } from './phase.ts';
import { type LoadedRun, lanesOf, loadRun } from './run.ts';
import { poolOf } from './start-nodes.ts';

/** Each lane signs off before it looks, so of two that end together at least one sees both. */
async function isLastLane(run: LoadedRun, { pool, slot }: LaneMessage): Promise<boolean> {
  if (run.plan.parallel === 1) return true;
  await run.state.put(`lanes/${pool}/${slot}`, slot);
  const lanes = lanesOf(run.id, run.plan).filter((lane) => lane.pool === pool);
  return (await run.state.all(`lanes/${pool}`)).length === lanes.length;
}

/** Gives up all of the pool's nodes, or all but `keep`. */
export async function releaseNodesStep(
  world: World,
  input: LaneMessage,
  target: Pick<Target, 'releaseNodes'>,
): Promise<LaneMessage & { status: 'done' | 'released' }> {
  const run = await loadRun(world, input.runId);
  const pool = poolOf(run, input.pool);
  if (input.keep) {
    await target.releaseNodes(run, pool, input.keep);
  } else if (await isLastLane(run, input)) {
    const startedAt = timestamp(world.clock);
    await target.releaseNodes(run, pool, 0);
    await endPhase(run, { name: 'release-nodes', pool: pool.id }, startedAt);
  }
  return { ...onward(input), status: input.keep ? 'done' : 'released' };
}
