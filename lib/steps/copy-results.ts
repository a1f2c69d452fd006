import { hasEnded, readTrial } from '../results/runs.ts';
import type { World } from '../runtime/world.ts';
import { concludeTrial } from './conclude.ts';
import { type LaneMessage, onward } from './messages.ts';
import { loadRun, trialAt } from './run.ts';
import { readProgress } from './trial-progress.ts';

async function copy(world: World, lane: LaneMessage): Promise<void> {
  const run = await loadRun(world, lane.runId);
  const trial = await trialAt(run, lane);
  const [saved, progress] = await Promise.all([
    readTrial(world.results.blobs, run.id, trial.id),
    readProgress(run, trial.id),
  ]);
  // Without an end the run's last steps have taken the trial over, and may have removed its notes since.
  if (progress?.end && !(saved && hasEnded(saved))) await concludeTrial(run, trial, progress);
}

/**
 * Makes the logs and record of the lane's last finished trial from what the poller saved, and passes on the answer of
 * the step before. It needs no node, so those may be gone, or busy with the next trial.
 */
export async function copyResultsStep(world: World, input: LaneMessage): Promise<LaneMessage> {
  if (input.position > 0) await copy(world, { ...input, position: input.position - 1 });
  return { ...input, ...onward(input) };
}
