import pMap from 'p-map';
import type { Pool } from '../plan/plan.ts';
import { PermanentError } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { DONE, type Progress, type Target } from '../targets/target.ts';
import { type Answer, type LaneMessage, onward } from './messages.ts';
import { advancePhase, awaitPhases, type PhaseId } from './phase.ts';
import { type LoadedRun, loadRun, trialPlans } from './run.ts';
import { readStop } from './stop.ts';
import { pendingTrial, saveTrial } from './trial-record.ts';

const noNodesNote = (pool: Pool): string => `no-nodes/${pool.id}`;

export function poolOf(run: LoadedRun, id: string): Pool {
  const pool = run.plan.pools.find((candidate) => candidate.id === id);
  if (!pool) throw new PermanentError(`run ${run.id} has no pool ${id}`);
  return pool;
}

async function start(run: LoadedRun, pool: Pool, target: Pick<Target, 'startNodes'>): Promise<Progress> {
  const progress = await target.startNodes(run, pool);
  if (!('reason' in progress)) return progress;
  const { status, reason } = progress;
  const trials = trialPlans(run.plan).filter((trial) => trial.pool === pool);
  await pMap(trials, (trial) => saveTrial(run, { ...pendingTrial(trial), status, reason }), { concurrency: 32 });
  await run.state.put(noNodesNote(pool), reason);
  return DONE;
}

/** GPUs start last: after the control plane, the data, and any pool whose quota they need. */
export async function startNodesStep(
  world: World,
  input: LaneMessage,
  target: Pick<Target, 'startNodes'>,
): Promise<Answer<LaneMessage>> {
  const run = await loadRun(world, input.runId);
  const pool = poolOf(run, input.pool);
  const phase: PhaseId = { name: 'start-nodes', pool: pool.id };
  const needs: PhaseId[] = [
    { name: run.plan.storage.length > 0 ? 'stage-dataset' : 'create-cluster' },
    ...pool.after.map((earlier): PhaseId => ({ name: 'release-nodes', pool: earlier })),
  ];

  const progress =
    input.slot === 0
      ? await advancePhase(run, phase, { needs, starting: pool }, () => start(run, pool, target))
      : (await readStop(run))
        ? ({ status: 'stop' } as const)
        : ((await awaitPhases(run, [phase])) ?? DONE);
  const empty = progress.status === 'done' && (await run.state.get(noNodesNote(pool))) !== undefined;
  return { ...onward(input), ...(empty ? { status: 'stop' } : progress) };
}
