import { messageOf } from '../runtime/errors.ts';
import { stopRun } from '../steps/stop.ts';
import type { RunRef } from '../targets/target.ts';
import { EXIT, warn } from './output.ts';
import type { Progress } from './progress.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** npm and shells pass a signal on, so one Ctrl-C can arrive twice. */
const ECHO_MS = 1000;

/** While `work` goes on, a signal cancels the run, which then tears down. A second Ctrl-C leaves that to a sweep. */
export async function cancelOnSignal<Result>(
  run: RunRef,
  progress: Progress,
  work: () => Promise<Result>,
): Promise<Result> {
  let firstAt: number | undefined;
  const onSignal = (name: NodeJS.Signals): void => {
    const now = run.world.clock.now();
    firstAt ??= now;
    if (name === 'SIGINT' && now - firstAt > ECHO_MS) {
      warn('Left before the teardown ended. `eksbench sweep` finishes it.');
      process.exit(EXIT.interrupted);
    }
    progress.say('Cancelling and tearing down. Press Ctrl-C again to leave at once.');
    stopRun(run, 'cancelled', `interrupted by ${name}`).catch((error) =>
      progress.say(`Cannot cancel: ${messageOf(error)}`),
    );
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  try {
    return await work();
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal);
  }
}
