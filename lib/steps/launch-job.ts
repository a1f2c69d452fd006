import type { World } from '../runtime/world.ts';
import { DONE, type Progress, type Target, type TrialPlan, wait } from '../targets/target.ts';
import { enforceLimits } from './limits.ts';
import { type Answer, type LaneMessage, onward } from './messages.ts';
import { awaitPhases } from './phase.ts';
import { BRIEF_PAUSE_SECONDS, BRIEF_POLL_MS, type LoadedRun, loadRun, trialAt } from './run.ts';
import { readStop } from './stop.ts';
import { progressNote, type TrialProgress, withCapture } from './trial-progress.ts';
import { markRunning } from './trial-record.ts';

type Needs = Pick<Target, 'launchJob' | 'secretValues'>;

function launch(run: LoadedRun, trial: TrialPlan, target: Needs): Promise<Progress> {
  return withCapture(run, trial, { target }, async (capture) => {
    const began = run.world.clock.now();
    const launched = await target.launchJob(run, trial, capture);
    if (launched.status === 'wait') {
      const pause = run.briefPolls && run.world.clock.now() - began >= BRIEF_POLL_MS ? BRIEF_PAUSE_SECONDS : 0;
      return wait(Math.max(launched.seconds, pause), capture.mask(launched.on));
    }
    const launchedAt = run.world.clock.now();
    const progress: TrialProgress =
      launched.status === 'ended' ? { launchedAt, ...(await capture.close(launched.end)) } : { launchedAt };
    await Promise.all([run.state.create(progressNote(trial.id), progress), markRunning(run, trial, launchedAt)]);
    return DONE;
  });
}

export async function launchJobStep(world: World, input: LaneMessage, target: Needs): Promise<Answer<LaneMessage>> {
  const run = await loadRun(world, input.runId);
  const trial = await trialAt(run, input);
  const [launched, stop, blocked] = await Promise.all([
    run.state.get(progressNote(trial.id)),
    readStop(run),
    awaitPhases(run, [{ name: 'install-addons' }]),
  ]);
  // Nothing is launched twice, and a trial that was launched is seen to its end even behind the fence.
  if (launched) return { ...onward(input), ...DONE };
  if (stop) return { ...onward(input), status: 'stop' };

  const progress = blocked ? { ...blocked, seconds: 1 } : await launch(run, trial, target);
  if (progress.status === 'wait' && (await enforceLimits(run))) return { ...onward(input), status: 'stop' };
  return { ...onward(input), ...progress };
}
