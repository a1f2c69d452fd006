import type { TrialCapture } from '../capture/capture.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { DONE, type Target, type TrialPlan, type Watched, wait } from '../targets/target.ts';
import { enforceLimits, stopTime } from './limits.ts';
import { type Answer, type LaneMessage, onward } from './messages.ts';
import { BRIEF_PAUSE_SECONDS, BRIEF_POLL_MS, type LoadedRun, laneTrials, loadRun, trialAt } from './run.ts';
import { readStop } from './stop.ts';
import { endNote, progressNote, readProgress, type TrialProgress, withCapture } from './trial-progress.ts';

type Needs = Pick<Target, 'watchJob' | 'removeJob' | 'secretValues'>;

/** Left at the end of a Lambda's life, to save logs and the cursor. */
const HAND_OVER_MS = 90_000;
/** How often to look at the fence and the limits, and to store logs for `eksbench logs`. S3 charges for each request. */
const PACE = {
  lambda: { fence: 5000, limits: 15_000, logs: 60_000 },
  cli: { fence: 200, limits: 15_000, logs: 2000 },
};

/** Raises `stop` when the run is stopping, until `over`. Its own errors must not end the watch. */
async function supervise(
  run: LoadedRun,
  capture: TrialCapture,
  stop: AbortController,
  over: AbortSignal,
): Promise<void> {
  const { clock, log } = run.world;
  const pace = run.plan.target === 'eks' ? PACE.lambda : PACE.cli;
  const began = clock.now();
  let limitsDue = began;
  let logsDue = began + pace.logs;
  while (!over.aborted && !stop.signal.aborted) {
    const now = clock.now();
    try {
      const [fence, limit] = await Promise.all([readStop(run), now >= limitsDue && enforceLimits(run)]);
      if (fence || limit) return stop.abort();
      if (now >= limitsDue) limitsDue = Math.min(now + pace.limits, stopTime(run));
      if (now >= logsDue) {
        logsDue = now + Math.min(pace.logs + (now - began) / 10, PACE.lambda.logs);
        await capture.flush();
      }
    } catch (error) {
      log.warn(`Cannot check on the run: ${messageOf(error)}`);
    }
    await clock.sleep(pace.fence, over);
  }
}

async function watch(
  run: LoadedRun,
  trial: TrialPlan,
  progress: TrialProgress,
  capture: TrialCapture,
  target: Needs,
): Promise<TrialProgress> {
  const { clock, deadline } = run.world;
  const { launchedAt, cursor } = progress;
  const [over, stop, handOver] = [new AbortController(), new AbortController(), new AbortController()];
  const holdMs = Math.min(
    deadline - clock.now() - HAND_OVER_MS,
    run.briefPolls ? BRIEF_POLL_MS : Number.POSITIVE_INFINITY,
  );
  const beside = [
    clock.sleep(holdMs, over.signal).then(() => handOver.abort()),
    supervise(run, capture, stop, over.signal),
  ];
  let watched: Watched;
  try {
    watched = await target.watchJob(run, trial, {
      capture,
      cursor,
      launchedAt,
      stop: stop.signal,
      handOver: handOver.signal,
    });
  } finally {
    over.abort();
    await Promise.all(beside);
  }
  if (watched.status === 'running') return { launchedAt, cursor: watched.cursor, capture: await capture.save() };
  return { launchedAt, ...(await capture.close({ endedAt: clock.now(), ...watched.end })) };
}

/** Moves the lane on, with fewer nodes if the next trial needs fewer. Lanes that share a pool keep all of it. */
async function nextTrial(run: LoadedRun, lane: LaneMessage, cancelled: boolean): Promise<Answer<LaneMessage>> {
  const [ended, next] = (await laneTrials(run, lane)).slice(lane.position, lane.position + 2);
  const message = { ...onward(lane), position: lane.position + 1 };
  if (cancelled || !ended || !next) return { ...message, status: 'stop' };
  // A lane's node counts never rise.
  const keep = next.case.nodeCount;
  const sheds = run.plan.target === 'eks' && run.plan.parallel === 1 && keep < ended.case.nodeCount;
  return { ...message, ...DONE, ...(sheds && { keep }) };
}

/** Watches the job and streams its logs for most of a Lambda's life, then hands over a cursor. */
export async function pollStatusStep(world: World, input: LaneMessage, target: Needs): Promise<Answer<LaneMessage>> {
  const run = await loadRun(world, input.runId);
  const trial = await trialAt(run, input);
  const before = await readProgress(run, trial.id);
  // Only the run's last step removes the note.
  if (!before) return { ...onward(input), status: 'stop' };

  const after = before.end
    ? before
    : await withCapture(run, trial, { target, saved: before.capture }, (capture) =>
        watch(run, trial, before, capture, target),
      );
  if (!after.end) {
    await run.state.put(progressNote(trial.id), after);
    return { ...onward(input), ...wait(run.briefPolls ? BRIEF_PAUSE_SECONDS : 0, `trial ${trial.id}`) };
  }

  if (!before.end) await run.state.create(endNote(trial.id), after);
  await target.removeJob(run, trial);
  return nextTrial(run, input, after.end.status === 'cancelled');
}
