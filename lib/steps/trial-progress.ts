import { type CaptureState, TrialCapture } from '../capture/capture.ts';
import { maskWith, needlesOf } from '../secrets/mask.ts';
import type { JobEnd, RunRef, Target, TrialPlan } from '../targets/target.ts';
import type { LoadedRun } from './run.ts';

/** A launched trial's note. The target's cursor and the capture's position are saved in one write, so they agree. */
export interface TrialProgress {
  launchedAt: number;
  cursor?: unknown;
  capture?: CaptureState;
  end?: JobEnd;
}

export const PROGRESS = 'progress';
export const progressNote = (trialId: string): string => `${PROGRESS}/${trialId}/latest`;
/** Written once, by `create`: a slow copy of the poller must not replace the end with the job's removal. */
export const endNote = (trialId: string): string => `${PROGRESS}/${trialId}/end`;

export async function readProgress(run: RunRef, trialId: string): Promise<TrialProgress | undefined> {
  const [end, latest] = await Promise.all(
    [endNote, progressNote].map((note) => run.state.get<TrialProgress>(note(trialId))),
  );
  return end ?? latest;
}

/** Gives `act` the trial's capture, and keeps secrets out of any error that it throws. */
export async function withCapture<Result>(
  run: LoadedRun,
  trial: TrialPlan,
  { target, saved }: { target: Pick<Target, 'secretValues'>; saved?: CaptureState },
  act: (capture: TrialCapture) => Promise<Result>,
): Promise<Result> {
  const needles = await run.once('needles', async () =>
    needlesOf(run.plan.secrets.length > 0 ? await target.secretValues(run) : []),
  );
  try {
    return await act(new TrialCapture(run, trial, needles, saved));
  } catch (error) {
    if (error instanceof Error) Object.defineProperty(error, 'message', { value: maskWith(needles, error.message) });
    if (error instanceof Error && error.stack) error.stack = maskWith(needles, error.stack);
    throw error;
  }
}
