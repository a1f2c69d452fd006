import pMap from 'p-map';
import type { JobEnd } from '../target.ts';
import { COMMANDS } from './commands.ts';
import { mergeFacts } from './environment.ts';
import { currentPods } from './judge.ts';
import { exitOf, isService, type Scene, type SeenPod, type Verdict } from './ledger.ts';
import { runIn } from './pod-files.ts';
import type { Site } from './site.ts';

/**
 * Where the kernel kills only the process that ran out of memory, its container lives on and no status shows it:
 * an MPI rank dies under sshd, and only the launcher exits. The container's cgroup has counted it.
 */
export async function findOomKill(site: Site, { ledger }: Scene, signal: AbortSignal): Promise<string | undefined> {
  // A container may be running before its pod says so.
  const running = ledger.pods.filter((seen) => seen.node && !exitOf(seen) && !seen.loss);
  const killed = async ({ name, container, replica }: SeenPod): Promise<string[]> => {
    const counts = await runIn(site, name, container, COMMANDS.countOomKills, signal).catch(() => '');
    return /^oom_kill [1-9]/m.test(counts) ? [replica.name] : [];
  };
  return (await pMap(running, killed, { concurrency: 64 })).flat()[0];
}

export function conclude(scene: Scene, judged: Verdict): JobEnd {
  const { ledger, now } = scene;
  const pods = ledger.pods.filter((seen) => !isService(seen));
  const heard = withSilentNode(scene, judged);
  const verdict = heard.status === 'succeeded' ? (lostOutput(scene) ?? heard) : heard;
  const attempts = pods.flatMap((seen) => seen.attempts);
  const current = [...currentPods(ledger).values()].filter((seen) => !isService(seen));
  const succeeded = verdict.status === 'succeeded';
  const exits = attempts.flatMap(({ exit }) => exit?.at ?? []);
  const startedAt = attempts.reduce((first, attempt) => Math.min(first, attempt.startedAt), Number.POSITIVE_INFINITY);
  const lastPhase = succeeded ? 'Completed' : verdict.status === 'cancelled' ? 'Cancelled' : 'Failed';
  const lead = pods.filter(({ replica }) => replica.role === scene.replicas[0]?.role);
  // A launcher's or a parameter server's node says as much about the result as any other.
  const nodes = pods.map(({ node = '' }) => ledger.nodes[node] ?? {});
  const started = new Set(pods.filter((seen) => seen.attempts.length > 0).map(({ replica }) => replica.name));
  return {
    ...verdict,
    ...(attempts.length > 0 && { startedAt }),
    endedAt: succeeded ? exits.reduce((last, at) => Math.max(last, at)) : Math.max(now, attempts[0]?.startedAt ?? 0),
    phases: [...ledger.phases, { name: lastPhase, at: new Date(now).toISOString() }],
    restarts: attempts.length - started.size,
    environment: { ...ledger.environment, ...mergeFacts([...lead.map(({ facts }) => facts), ...nodes]) },
    ...(succeeded && scene.case.job.tasks !== undefined && { tasks: current.flatMap(timesOf) }),
  };
}

function timesOf({ createdAt, attempts }: SeenPod): NonNullable<JobEnd['tasks']> {
  const [first] = attempts;
  const exit = attempts.at(-1)?.exit;
  return first && exit ? [{ createdAt, startedAt: first.startedAt, endedAt: exit.at }] : [];
}

/** A replica that was still running may have lost its node, which would explain a failure and spoil a success. */
function withSilentNode({ ledger }: Scene, verdict: Verdict): Verdict {
  const seen = ledger.pods.find((pod) => !exitOf(pod) && (pod.loss ? pod.loss.cause === 'node' : pod.unreachable));
  if (!seen || verdict.status === 'interrupted' || verdict.status === 'cancelled') return verdict;
  const replica = seen.replica.name;
  const doubt = `${replica}: ${seen.loss?.reason ?? `node ${seen.node} does not answer, and may be lost`}`;
  if (verdict.status === 'succeeded') return { status: 'interrupted', reason: doubt, replica };
  return { ...verdict, reason: `${verdict.reason}; ${doubt}` };
}

function lostOutput({ ledger, replicas }: Scene): Verdict | undefined {
  const current = currentPods(ledger);
  const replica = replicas.find(({ name, decides }) => decides && current.get(name)?.outputProblem)?.name;
  if (!replica) return undefined;
  const reason = `${replica} succeeded, but its output could not be kept: ${current.get(replica)?.outputProblem}`;
  return { status: 'failed', reason, replica };
}
