import pMap from 'p-map';
import { activeRuns } from '../results/active.ts';
import { activeKey } from '../results/layout.ts';
import type { Leftover, Teardown } from '../results/record.ts';
import { readRun } from '../results/runs.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { sweepWarmClusters } from '../targets/eks/sweep-warm-clusters.ts';
import { taggedRunIds } from '../targets/eks/tagged-run-ids.ts';
import { teardown } from '../targets/eks/teardown.ts';
import type { RunRef } from '../targets/target.ts';
import { announce, reportLeak } from './announce.ts';
import { describeExecution, type ExecutionEnd, executionArn, runningExecutions, stopExecution } from './executions.ts';
import { finishRun } from './finish.ts';
import { stopTime } from './limits.ts';
import { rootCause } from './record-failure.ts';
import { findPlanned, runRef } from './run.ts';
import { releaseSlot } from './slots.ts';
import { startRun } from './start.ts';
import { readStop, type Stop, stopRun } from './stop.ts';
import { teardownPass } from './teardown.ts';

const MINUTE_MS = 60_000;
/** A step that passed the fence just before it went up can run for a Lambda's 15 minutes. */
const LOOK_AGAIN_MS = 16 * MINUTE_MS;
/** How long a live execution has, once it is due to stop, before a sweep deletes beside it; and before it is stopped. */
const OVERDUE_MS = 5 * MINUTE_MS;
const STUCK_MS = 90 * MINUTE_MS;

export interface Swept {
  runId: string;
  /** `running` runs are left alone. `closed` ones are verified for the last time. */
  state: 'running' | 'dead' | 'overdue' | 'recovering' | 'settling' | 'closed' | 'leaked' | 'error';
  leftovers: Leftover[];
}

function fenceFor(run: RunRef, { status, cause }: ExecutionEnd): Promise<Stop> {
  const why = cause ? `: ${rootCause({ Cause: cause })}` : '';
  return stopRun(run, status === 'ABORTED' ? 'cancelled' : 'failed', `its execution ended as ${status}${why}`);
}

/** Hands a dead run to a new execution, which takes the machine's own last steps: publish, tear down, finish. */
async function startRecovery({ world, id }: RunRef): Promise<void> {
  const { runMachineArn, poolMachineArn } = deploymentOf(world);
  const ofRun = async (machine: string): Promise<(string | undefined)[]> =>
    (await runningExecutions(world, machine))
      .filter(({ name }) => name?.startsWith(`${id}-`))
      .map((found) => found.executionArn);
  const [recoveries, children] = await Promise.all([ofRun(runMachineArn), ofRun(poolMachineArn)]);
  await Promise.all(children.map((arn) => stopExecution(world, arn, 'its run has ended')));
  if (recoveries.length > 0) return;
  await startRun(
    world,
    runMachineArn,
    { runId: id, recover: true },
    `${id}-recover-${Math.floor(world.clock.now() / MINUTE_MS)}`,
  );
}

async function recover(run: RunRef, end: ExecutionEnd): Promise<Omit<Swept, 'runId'>> {
  const { world, id } = run;
  const stop = await fenceFor(run, end);
  const [pass, record] = await Promise.all([teardownPass(run, { teardown }), readRun(world.results.blobs, id)]);
  const verified = record?.teardown.status === 'clean' || record?.teardown.status === 'kept-warm';
  if (pass.status === 'remaining' || !verified) {
    if (pass.status === 'remaining' && record?.teardown.status === 'leaked') reportLeak(world, id);
    await world.results.blobs.put(activeKey(id), 'eks');
    await startRecovery(run);
    return { state: 'recovering', leftovers: pass.status === 'remaining' ? pass.leftovers : [] };
  }
  if (world.clock.now() < stop.at + LOOK_AGAIN_MS) return { state: 'settling', leftovers: [] };

  // Whatever a late step or a crash between two writes left undone, in the record, the index or the slots, heals here.
  await run.state.create<Teardown>('teardown', record.teardown);
  await finishRun(run, { releaseSlot, announce });
  await world.results.blobs.delete([activeKey(id)]);
  return { state: 'closed', leftovers: [] };
}

/** For the end event of a run's own execution. Most have torn down by themselves. */
export async function onExecutionEnded(
  world: World,
  { runId, ...end }: ExecutionEnd & { runId: string },
): Promise<void> {
  const record = await readRun(world.results.blobs, runId);
  if (end.status === 'FAILED' && record && record.teardown.status !== 'pending') return;
  const arn = executionArn(deploymentOf(world).runMachineArn, runId);
  await recover(
    runRef(world, runId),
    await describeExecution(world, arn).then(
      ({ cause }) => ({ ...end, cause }),
      () => end,
    ),
  );
}

async function sweepRun(world: World, runId: string, dryRun: boolean): Promise<Omit<Swept, 'runId'>> {
  const run = runRef(world, runId);
  const arn = executionArn(deploymentOf(world).runMachineArn, runId);
  const execution = await describeExecution(world, arn);
  if (execution.status !== 'RUNNING') {
    if (!dryRun) return recover(run, execution);
    const status = (await readRun(world.results.blobs, runId))?.teardown.status;
    return { state: status === 'clean' || status === 'kept-warm' ? 'settling' : 'dead', leftovers: [] };
  }

  const [stop, planned] = await Promise.all([readStop(run), findPlanned(world, runId)]);
  const late = world.clock.now() - (stop?.at ?? (planned ? stopTime(planned) : Number.POSITIVE_INFINITY));
  // A run that finished is emptying its cluster or tearing it down already, with its GPUs gone.
  if (late < (stop?.kind === 'finished' ? STUCK_MS : OVERDUE_MS)) return { state: 'running', leftovers: [] };
  if (dryRun) return { state: 'overdue', leftovers: [] };
  await stopRun(run, 'failed', 'it ran past limits.maxDuration');
  if (late >= STUCK_MS) await stopExecution(world, arn, 'stuck long after it was due to stop');
  const pass = await teardownPass(run, { teardown });
  return { state: 'overdue', leftovers: pass.status === 'remaining' ? pass.leftovers : [] };
}

/** Runs of the CLI that keep their results here are swept by the CLI. */
async function markedRunIds(world: World): Promise<string[]> {
  return (await activeRuns(world.results.blobs)).filter(({ target }) => target === 'eks').map(({ runId }) => runId);
}

/** One run's trouble, or one listing's, never keeps the others from being swept. */
async function sweepAll(
  world: World,
  { dryRun = false, runId, all = false }: SweepOptions & { all?: boolean },
): Promise<Swept[]> {
  const swept: Swept[] = [];
  const attempt = async <Value>(id: string, work: Promise<Value>): Promise<Value | undefined> => {
    try {
      return await work;
    } catch (error) {
      swept.push({ runId: id, state: 'error', leftovers: [{ type: 'error', id, detail: messageOf(error) }] });
      return undefined;
    }
  };
  const listings = runId
    ? [[runId]]
    : await Promise.all([attempt('markers', markedRunIds(world)), attempt('tags', taggedRunIds(world))]);
  const one = async (id: string): Promise<void> => {
    const found = await attempt(id, sweepRun(world, id, dryRun));
    if (found) swept.push({ runId: id, ...found });
  };
  await pMap(new Set(listings.flatMap((ids) => ids ?? [])), one, { concurrency: 8 });
  const leftovers = runId || dryRun ? [] : await attempt('warm clusters', sweepWarmClusters(world, { all }));
  if (leftovers?.length) swept.push({ runId: 'warm clusters', state: 'recovering', leftovers });
  return swept;
}

export interface SweepOptions {
  dryRun?: boolean;
  /** Only this run. */
  runId?: string;
}

/** Looks at every run that is marked active or still owns something. It fails, which alarms, if any look failed. */
export async function sweepDeployment(world: World, { dryRun, runId }: SweepOptions): Promise<Swept[]> {
  const swept = await sweepAll(world, { dryRun, runId });
  const errors = swept.filter(({ state }) => state === 'error').flatMap(({ leftovers }) => leftovers);
  if (errors.length > 0) throw new Error(errors.map(({ id, detail }) => `${id}: ${detail}`).join('\n'));
  return swept;
}

/** For a stack that is being destroyed: cancels every run, and gives what is still there. Call until that is nothing. */
export async function abandonAll(world: World): Promise<Leftover[]> {
  const running = await runningExecutions(world, deploymentOf(world).runMachineArn);
  const names = running.map(({ name = '' }) => name);
  const runs = names.filter((name) => !name.includes('-recover-'));
  await pMap(runs, (id) => stopRun(runRef(world, id), 'cancelled', 'the stack was destroyed'), { concurrency: 16 });
  // A run that waits for a slot may sleep for half an hour, and holds nothing that needs an orderly end.
  const wake = async (id: string): Promise<unknown> =>
    (await findPlanned(world, id)) ??
    stopExecution(world, executionArn(deploymentOf(world).runMachineArn, id), 'the stack was destroyed');
  await pMap(runs, wake, { concurrency: 16 });

  const swept = await sweepAll(world, { all: true });
  const unfinished = swept.filter(({ state, leftovers }) => state === 'recovering' && leftovers.length === 0);
  return [
    ...swept.flatMap(({ leftovers }) => leftovers),
    ...[...names, ...unfinished.map(({ runId }) => runId)].map((id) => ({ type: 'execution', id })),
  ];
}
