import { hasEnded, readTrial } from '../results/runs.ts';
import type { World } from '../runtime/world.ts';
import { concludeTrial } from './conclude.ts';
import { type Answer, type LaneMessage, onward } from './messages.ts';
import { laneTrials, loadRun, trialAt } from './run.ts';
import { readProgress } from './trial-progress.ts';

/** Makes the trial's logs and record from what the poller saved. It needs no node, so those may be gone already. */
export async function copyResultsStep(world: World, input: LaneMessage): Promise<Answer<LaneMessage>> {
  const run = await loadRun(world, input.runId);
  const trial = await trialAt(run, input);
  const [saved, progress] = await Promise.all([
    readTrial(world.results.blobs, run.id, trial.id),
    readProgress(run, trial.id),
  ]);
  // Without an end the run's last steps have taken the trial over, and may have removed its notes since.
  if (progress?.end && !(saved && hasEnded(saved))) await concludeTrial(run, trial, progress);

  const position = input.position + 1;
  const more = position < (await laneTrials(run, input)).length;
  return { ...onward(input), position, status: more ? 'done' : 'stop' };
}
