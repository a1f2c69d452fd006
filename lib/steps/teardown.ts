import { createHash } from 'node:crypto';
import type { TargetName } from '../plan/plan.ts';
import type { Teardown } from '../results/record.ts';
import { currentTrials } from '../results/runs.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { DONE, type RunRef, type Target, type TeardownPass, wait } from '../targets/target.ts';
import type { Answer, RunMessage } from './messages.ts';
import { endPhase } from './phase.ts';
import { findPlanned, runRef, trialPlans } from './run.ts';
import { type Stop, stopRun } from './stop.ts';
import { pendingTrial } from './trial-record.ts';

/** How long a leftover may stay before it is a leak. EKS cannot delete a cluster until it has finished creating it. */
const PATIENCE_MS: Record<TargetName, number> = { eks: 45 * 60_000, kubernetes: 3 * 60_000, local: 10_000 };

export async function mayKeepWarm({ world, id }: RunRef, stop: Stop): Promise<boolean> {
  const run = stop.kind === 'finished' ? await findPlanned(world, id) : undefined;
  if (!run?.plan.cluster.keepWarmSeconds) return false;
  const trials = await currentTrials(world.results.blobs, id, trialPlans(run.plan).map(pendingTrial));
  return trials.every(({ status }) => status === 'succeeded');
}

/** The one teardown, from every entrance. It deletes even if the store is down, but is never clean without the fence. */
export async function teardownPass(run: RunRef, target: Pick<Target, 'teardown'>): Promise<TeardownPass> {
  let succeeded = false;
  let unfenced: unknown;
  try {
    const stop = await stopRun(run, 'finished');
    if (stop.kind === 'refused' || stop.kind === 'skipped') return { status: 'clean' };
    succeeded = await mayKeepWarm(run, stop);
  } catch (error) {
    unfenced = error;
  }
  const pass = await target.teardown(run, { succeeded });
  if (unfenced === undefined || pass.status === 'remaining') return pass;
  return { status: 'remaining', seconds: 10, leftovers: [{ type: 'fence', id: run.id, detail: messageOf(unfenced) }] };
}

interface TeardownMessage extends RunMessage {
  /** Epoch milliseconds of the first pass. */
  since?: number;
  /** How many passes in a row had a listing fail. */
  blind?: number;
}

/**
 * A run is clean only if all of one pass's listings answer. Under throttling, runs that kept their pace would deny
 * each other that for ever, so each slows down, and out of step with the others.
 */
function backedOff(runId: string, seconds: number, blind: number, patienceMs: number): number {
  const longest = Math.min(seconds * 2 ** blind, patienceMs / 15_000);
  const jitter = 0.5 + createHash('sha256').update(`${runId} ${blind}`).digest().readUInt8() / 512;
  return Math.ceil(Math.max(seconds, longest * jitter));
}

export async function teardownStep(
  world: World,
  { runId, since = world.clock.now(), blind: blindBefore = 0 }: TeardownMessage,
  target: Pick<Target, 'teardown'> & { name: TargetName },
): Promise<Answer<TeardownMessage>> {
  const run = runRef(world, runId);
  const pass = await teardownPass(run, target);
  if (pass.status === 'remaining' && world.clock.now() < since + PATIENCE_MS[target.name]) {
    const types = [...new Set(pass.leftovers.map(({ type }) => type))].join(', ');
    const blind = pass.leftovers.some(({ type }) => type === 'listing') ? blindBefore + 1 : 0;
    const seconds = backedOff(runId, pass.seconds, blind, PATIENCE_MS[target.name]);
    return { runId, since, blind, ...wait(seconds, `the deletion of: ${types}`) };
  }
  const result: Teardown =
    pass.status === 'remaining'
      ? { status: 'leaked', leftovers: pass.leftovers }
      : { status: pass.status, leftovers: [] };
  await Promise.all([
    run.state.put('teardown', result),
    endPhase(run, { name: 'teardown' }, new Date(since).toISOString()),
  ]);
  return { runId, ...DONE };
}
