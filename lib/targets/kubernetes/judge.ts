import { mayRestart } from '../../jobs/replicas.ts';
import {
  type Exit,
  exitOf,
  isService,
  type Ledger,
  type Scene,
  type SeenPod,
  START_FAILURES,
  type Verdict,
} from './ledger.ts';
import { startFailure } from './start-failure.ts';

interface Mishap extends Verdict {
  seenAt: number;
  /** By the node's clock; absent if it is not an exit. */
  exitedAt?: number;
  /** It explains the other replicas' failures, rather than following from them. */
  root: boolean;
  deletion: boolean;
  allowed: boolean;
}

/** Each node reports on its own schedule, so a cause can be seen this much later than its effect. */
export const REPORTING_LAG_MS = 1500;

/** Each replica's latest pod. */
export const currentPods = ({ pods }: Ledger): Map<string, SeenPod> =>
  new Map(pods.map((seen) => [seen.replica.name, seen]));

/** How the trial has ended, if it has. */
export function judge(scene: Scene): Verdict | undefined {
  const { job, ledger } = scene;
  const completedAt = completionOf(scene);
  const all = ledger.pods.flatMap((seen) => mishapsOf(scene, seen));
  // An operator that restarts a job deletes its other pods too.
  const restarting = all.some(({ allowed }) => allowed);
  const fatal = all.filter(({ allowed, deletion }) => !allowed && !(deletion && restarting));
  if (completedAt !== undefined) {
    // The other replicas may exit, or be deleted by the operator, once the deciding ones have gone.
    const earlier = fatal.filter(({ exitedAt = 0, deletion }) => !deletion && exitedAt < completedAt);
    return firstOf(earlier) ?? { status: 'succeeded' };
  }
  const cause = firstOf(fatal.filter(({ deletion }) => !deletion));
  if (cause) return cause;
  if (job === 'deleted') return { status: 'failed', reason: 'the job was deleted from the cluster' };
  if (job?.state === 'failed') {
    const last = all
      .filter(({ allowed }) => allowed)
      .sort((a, b) => a.seenAt - b.seenAt)
      .at(-1);
    const said = `the job failed: ${job.reason ?? job.phase}`;
    return { status: 'failed', reason: last ? `${last.reason}; ${said}` : said, replica: last?.replica };
  }
  return firstOf(fatal) ?? startFailure(scene) ?? timeout(scene);
}

/** When the last deciding replica exited, if all of them have succeeded. */
function completionOf({ ledger, replicas }: Scene): number | undefined {
  const current = currentPods(ledger);
  let latest = 0;
  for (const { name } of replicas.filter(({ decides }) => decides)) {
    const seen = current.get(name);
    const exit = exitOf(seen);
    if (exit?.code !== 0 || seen?.loss) return undefined;
    latest = Math.max(latest, exit.at);
  }
  return latest;
}

function firstOf(mishaps: Mishap[]): Verdict | undefined {
  const timeOf = ({ seenAt, root }: Mishap): number => seenAt - (root ? REPORTING_LAG_MS * 2 : 0);
  // Exits in different seconds are ordered by the nodes' clocks, since several may be seen in one listing.
  const apart = (a: Mishap, b: Mishap): number =>
    a.exitedAt && b.exitedAt && (a.root === b.root || Math.abs(a.exitedAt - b.exitedAt) > REPORTING_LAG_MS * 2)
      ? a.exitedAt - b.exitedAt
      : 0;
  const [first] = mishaps.toSorted((a, b) => apart(a, b) || timeOf(a) - timeOf(b));
  return first && { status: first.status, reason: first.reason, replica: first.replica };
}

function mishapsOf({ case: trialCase, ledger }: Scene, seen: SeenPod): Mishap[] {
  const { loss, replica, attempts } = seen;
  const may = (cause: 'failure' | 'eviction'): boolean =>
    !isService(seen) && mayRestart(trialCase.job, replica.role, cause);
  // A chart may run a task to completion, but a server that stops has died.
  const mustStay = isService(seen) && (seen.restartsInPlace ? attempts.length > 1 : seen.standsAlone);
  const exits = attempts.flatMap(({ exit }) => (exit && (exit.code !== 0 || mustStay) ? [exit] : []));
  // A chart's pods may crash until what they depend on is up.
  const from = isService(seen) && seen.restartsInPlace ? (ledger.submittedAt ?? Number.POSITIVE_INFINITY) : 0;
  const mishaps: Mishap[] = exits
    .filter(({ seenAt }) => seenAt >= from && (!loss || seenAt < loss.seenAt))
    .map((exit) => ({
      status: 'failed',
      reason: `${replica.name} ${describeExit(exit)}`,
      replica: replica.name,
      seenAt: exit.seenAt,
      exitedAt: exit.at,
      root: exit.reason === 'OOMKilled' || isService(seen),
      deletion: false,
      allowed: may('failure'),
    }));
  if (!loss) return mishaps;
  const { cause, seenAt } = loss;
  return mishaps.concat({
    status: cause === 'node' ? 'interrupted' : 'failed',
    reason: `${replica.name}: ${loss.reason}`,
    replica: replica.name,
    seenAt,
    root: cause !== 'deletion',
    deletion: cause === 'deletion',
    allowed: (cause === 'eviction' || cause === 'deletion') && may('eviction'),
  });
}

function describeExit({ code, reason, message }: Exit): string {
  if (reason === 'OOMKilled') return `ran out of memory (OOMKilled, exit code ${code})`;
  if (START_FAILURES.includes(reason)) return `never started (exit code ${code}): ${message}`;
  return `ended with exit code ${code}`;
}

/** When the trial times out and when it stalls, unless something happens first. */
export function deadlinesOf({ ledger, case: { timeouts } }: Pick<Scene, 'ledger' | 'case'>): {
  run: number;
  stall: number;
} {
  const { runningAt = Number.POSITIVE_INFINITY, activeAt = 0 } = ledger;
  return {
    run: runningAt + (timeouts.runSeconds ?? Number.POSITIVE_INFINITY) * 1000,
    stall: Math.max(runningAt, activeAt) + timeouts.stallSeconds * 1000,
  };
}

function timeout(scene: Scene): Verdict | undefined {
  const { runSeconds, stallSeconds } = scene.case.timeouts;
  const { run, stall } = deadlinesOf(scene);
  if (scene.now < Math.min(run, stall)) return undefined;
  const current = currentPods(scene.ledger);
  const replica = scene.replicas.find(({ name, decides }) => decides && !exitOf(current.get(name)))?.name;
  const reason =
    run <= stall ? `timed out after ${runSeconds} s` : `stalled: no output from any replica for ${stallSeconds} s`;
  return { status: 'timed-out', reason, replica };
}
