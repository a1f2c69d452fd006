import { problemsOf } from './check.ts';
import { Scene } from './scene.ts';

const DELETION = /^(?:teardown|release-nodes): (?!S3)(.* (?:Delete|Terminate)\w+)$/;
/** The hook goes with its group in any case, and terminating the instances has already ended their billing. */
const ONLY_SAVES_TIME = 'Auto Scaling DeleteLifecycleHook';

/** Each different AWS deletion, with the subjects that make it. */
export function deletionsOf(points) {
  const deletions = new Map();
  for (const [subject, calls] of Object.entries(points)) {
    for (const deletion of new Set(calls.map(({ where }) => DELETION.exec(where)?.[1]))) {
      if (deletion && deletion !== ONLY_SAVES_TIME)
        deletions.set(deletion, [...(deletions.get(deletion) ?? []), subject]);
    }
  }
  return deletions;
}

/** Whether the check goes red when a deletion does nothing. A sweep would lack it too, so none is waited for. */
export async function isMissed(deletion, subjects) {
  for (const subject of subjects) {
    const scene = new Scene(subject);
    scene.stack.sweeps = false;
    scene.sim.cloud.fault = (call) =>
      `${call.service} ${call.operation}` === deletion && scene.victimOf(call) ? 'no-effect' : undefined;
    await scene.play(0);
    // A warm cluster is no leftover until a sweep has had its turn.
    const signs =
      scene.keptWarm > 0 ? /left idle|warm cluster kept|not kept warm/ : /left behind|left idle|not kept warm/;
    const problems = problemsOf(scene, 'none');
    if (problems.some((problem) => signs.test(problem))) return true;
  }
  return false;
}
