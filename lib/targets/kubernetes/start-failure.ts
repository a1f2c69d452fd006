import { runsInTurns } from '../../jobs/replicas.ts';
import { isFinished, isService, type Ledger, type Scene, type SeenPod, type Verdict } from './ledger.ts';
import { jobTrouble, type Trouble, troubleOf } from './pod-trouble.ts';
import { conditionOf } from './pods.ts';

/** A replica that cannot be placed while its peers hold their nodes is not waiting for its turn. */
const PARTIAL_START_MS = 90_000;

/** `seen` is absent when the trouble is that pods have not been made. */
interface Troubled extends Trouble {
  seen?: SeenPod;
}

const waitingPods = ({ pods }: Ledger): SeenPod[] =>
  pods.filter(({ attempts, gone }) => !gone && attempts.length === 0);
const startedPods = ({ pods }: Ledger): SeenPod[] =>
  pods.filter((seen) => !isService(seen) && seen.attempts.length > 0);

/** Some pod, or the job itself, has yet to start. */
export const isStarting = (ledger: Ledger): boolean => ledger.runningAt === undefined || waitingPods(ledger).length > 0;

/** Pods are due and none is on its way, so only their owners can say why. */
export const lacksPods = (ledger: Ledger): boolean =>
  ledger.runningAt === undefined && waitingPods(ledger).length === 0;

/** An operator may hold back one role, such as an MPI launcher, until another is ready. A quota may admit only some. */
export function isUnderWay({ ledger, replicas, case: { job } }: Scene): boolean {
  const started = new Set(startedPods(ledger).map(({ replica }) => replica.name));
  const led = replicas.some(({ name, decides }) => decides && started.has(name));
  const whole = runsInTurns(job) || replicas.every(({ name }) => started.has(name));
  return led && whole && (job.tasks !== undefined || waitingPods(ledger).length === 0);
}

/** The services' pods that do not yet take requests, and have not run to completion either. */
export function unreadyServices({ ledger, live }: Scene): SeenPod[] {
  return ledger.pods.filter((seen) => {
    const pod = live.get(seen.name);
    return isService(seen) && pod && !isFinished(seen) && conditionOf(pod, 'Ready')?.status !== 'True';
  });
}

/** Why the job will not start, once that is clear. Notes in the ledger since when each trouble has lasted. */
export function startFailure(scene: Scene): Verdict | undefined {
  const { ledger, now } = scene;
  const busy = startedPods(ledger).some((seen) => !isFinished(seen));
  // Tasks may queue for as long as others are running.
  const queueing = busy && scene.case.job.tasks !== undefined;
  const troubles = troublesOf(scene, !queueing && (busy || scene.ownsNodes));
  const keyOf = ({ seen, kind }: Troubled): string => `${seen?.uid} ${kind}`;
  const sinceOf = (trouble: Troubled): number => ledger.troubles[keyOf(trouble)] ?? now;
  ledger.troubles = Object.fromEntries(troubles.map((trouble) => [keyOf(trouble), sinceOf(trouble)]));
  const lasting = troubles.find((trouble) => now - sinceOf(trouble) >= trouble.patienceMs);
  if (lasting) return failure(lasting.seen, lasting.reason);

  const { startSeconds } = scene.case.timeouts;
  const overdue = (since: number): boolean => now - since >= startSeconds * 1000;
  const late =
    ledger.runningAt === undefined
      ? overdue(ledger.submittedAt ?? scene.launchedAt)
      : !queueing && waitingPods(ledger).some(({ seenAt }) => overdue(Math.max(seenAt, ledger.activeAt ?? 0)));
  if (!late) return undefined;
  const { seen, reason } = troubles[0] ?? unexplained(scene);
  return failure(seen, `never started within ${startSeconds} s: ${reason}`);
}

function troublesOf({ ledger, live }: Scene, noTurnToWaitFor: boolean): Troubled[] {
  const waiting = waitingPods(ledger);
  const ofJob = lacksPods(ledger) && jobTrouble(ledger.events);
  const bounded = (trouble: Troubled): Troubled =>
    trouble.kind === 'schedule' && noTurnToWaitFor
      ? { ...trouble, patienceMs: Math.min(trouble.patienceMs, PARTIAL_START_MS) }
      : trouble;
  if (ofJob) return [bounded(ofJob)];
  return waiting.flatMap((seen) => {
    const pod = live.get(seen.name);
    const trouble = pod && troubleOf(pod, ledger.events);
    return trouble ? bounded({ ...trouble, seen }) : [];
  });
}

function unexplained(scene: Scene): Pick<Troubled, 'seen' | 'reason'> {
  const { ledger, job } = scene;
  const held = ledger.submittedAt === undefined;
  const [seen] = held ? unreadyServices(scene) : waitingPods(ledger);
  const suspended = typeof job === 'object' && job.phase === 'Suspended';
  const podless = suspended
    ? 'the job is suspended; does a queue in its namespace admit it?'
    : 'its pods were not created; is its operator running?';
  const pending = seen ? 'its pod is still pending' : podless;
  const warning = ledger.events.findLast(({ type }) => type === 'Warning');
  const clue = warning ? ` (${warning.reason}: ${warning.message})` : '';
  return { seen, reason: (held ? 'the service is not ready' : pending) + clue };
}

function failure(seen: SeenPod | undefined, reason: string): Verdict {
  const replica = seen?.replica.name;
  return { status: 'failed', reason: replica ? `${replica}: ${reason}` : reason, replica };
}
