import { isDeepStrictEqual } from 'node:util';
import { activeKey } from '../results/layout.ts';
import type { Leftover, RunRecord, Teardown } from '../results/record.ts';
import { readRun } from '../results/runs.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import { teardown } from '../targets/eks/teardown.ts';
import type { RunRef } from '../targets/target.ts';
import { announce, reportLeak, wasAnnounced } from './announce.ts';
import { describeExecution, type ExecutionEnd, executionArn, runningExecutions, stopExecution } from './executions.ts';
import { finishRun } from './finish.ts';
import { rootCause } from './record-failure.ts';
import { runRef } from './run.ts';
import { releaseSlot } from './slots.ts';
import { startExecution } from './start.ts';
import { type Stop, stopRun } from './stop.ts';
import { teardownPass } from './teardown.ts';

const MINUTE_MS = 60_000;
/** A step that passed the fence just before it went up can run for a Lambda's 15 minutes. */
const LOOK_AGAIN_MS = 16 * MINUTE_MS;
/** No execution that works takes this long from the fence to its end. */
export const STUCK_MS = 90 * MINUTE_MS;

export interface Recovery {
  /** A `closed` run has been verified for the last time. */
  state: 'recovering' | 'settling' | 'closed' | 'leaked';
  leftovers: Leftover[];
}

export const isVerified = (record: RunRecord | undefined): record is RunRecord =>
  record?.teardown.status === 'clean' || record?.teardown.status === 'kept-warm';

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
  const name = `${id}-recover-${Math.floor(world.clock.now() / MINUTE_MS)}`;
  await startExecution(world, runMachineArn, name, { runId: id, recover: true });
}

/** A leak that is on record and has not changed needs no execution: each sweep's own pass tries again. */
async function isKnownLeak(run: RunRef, { status, leftovers }: Teardown, found: Leftover[]): Promise<boolean> {
  // A deletion that now works shows in the detail. Only its start counts: a denial ends in a code that is new each time.
  const names = (list: Leftover[]): Set<string> =>
    new Set(list.map(({ type, id, detail = '' }) => `${type} ${id} ${detail.slice(0, 40)}`));
  return status === 'leaked' && isDeepStrictEqual(names(leftovers), names(found)) && wasAnnounced(run, status);
}

/** One turn at closing a run whose execution has ended. */
export async function recover(run: RunRef, end: ExecutionEnd): Promise<Recovery> {
  const { world, id } = run;
  const stop = await fenceFor(run, end);
  const [pass, record] = await Promise.all([teardownPass(run, { teardown }), readRun(world.results.blobs, id)]);
  if (pass.status === 'remaining') {
    const stuck = !isVerified(record) && world.clock.now() > stop.at + STUCK_MS;
    if (stuck || record?.teardown.status === 'leaked') reportLeak(world, id);
    if (record && (await isKnownLeak(run, record.teardown, pass.leftovers)))
      return { state: 'leaked', leftovers: pass.leftovers };
  }
  if (pass.status === 'remaining' || !isVerified(record)) {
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
