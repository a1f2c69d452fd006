import pMap from 'p-map';
import { activeRuns } from '../results/active.ts';
import type { Leftover } from '../results/record.ts';
import { readRun } from '../results/runs.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { sweepWarmClusters } from '../targets/eks/sweep-warm-clusters.ts';
import { taggedRunIds } from '../targets/eks/tagged-run-ids.ts';
import { teardown } from '../targets/eks/teardown.ts';
import type { RunRef } from '../targets/target.ts';
import { reportLeak } from './announce.ts';
import { describeExecution, executionArn, stopExecution } from './executions.ts';
import { enforceLimits, stopTime } from './limits.ts';
import { isVerified, type Recovery, recover, STUCK_MS } from './recover.ts';
import { findPlanned, type Header, runRef } from './run.ts';
import { readStop, stopRun } from './stop.ts';
import { teardownPass } from './teardown.ts';

/** How long a live execution has, once it is due to stop, before a sweep deletes beside it. Under a sweep's period. */
const OVERDUE_MS = 4 * 60_000;

export interface Swept {
  runId: string;
  /** `running` runs are left alone. */
  state: Recovery['state'] | 'running' | 'dead' | 'overdue' | 'error';
  leftovers: Leftover[];
}

export interface SweepOptions {
  dryRun?: boolean;
  /** Only this run. */
  runId?: string;
}

/** DescribeExecution is eventually consistent, so it may not know an execution that has only just started. */
async function isNew({ state, world }: RunRef): Promise<boolean> {
  const header = await state.get<Header>('header');
  return header !== undefined && world.clock.now() - Date.parse(header.startedAt) < 60_000;
}

async function sweepRun(world: World, runId: string, dryRun: boolean): Promise<Omit<Swept, 'runId'>> {
  const run = runRef(world, runId);
  const arn = executionArn(deploymentOf(world).runMachineArn, runId);
  const execution = await describeExecution(world, arn);
  if (execution.status === 'UNKNOWN' && (await isNew(run))) return { state: 'running', leftovers: [] };
  if (execution.status !== 'RUNNING') {
    if (!dryRun) return recover(run, execution);
    const record = await readRun(world.results.blobs, runId);
    if (record?.teardown.status === 'leaked') return { state: 'leaked', leftovers: record.teardown.leftovers };
    return { state: isVerified(record) ? 'settling' : 'dead', leftovers: [] };
  }

  const [stop, planned] = await Promise.all([readStop(run), findPlanned(world, runId)]);
  const late = world.clock.now() - (stop?.at ?? (planned ? stopTime(planned) : Number.POSITIVE_INFINITY));
  // A run that finished is emptying its cluster or tearing it down already, with its GPUs gone.
  if (late < (stop?.kind === 'finished' ? STUCK_MS : OVERDUE_MS)) {
    // Steps that hang or are throttled watch no limit, while their nodes go on billing.
    if (planned && !stop && !dryRun) await enforceLimits(planned);
    return { state: 'running', leftovers: [] };
  }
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
export async function sweepAll(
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
  if (leftovers?.length) {
    if (!all) reportLeak(world, 'warm clusters');
    swept.push({ runId: 'warm clusters', state: all ? 'recovering' : 'leaked', leftovers });
  }
  return swept;
}

/** Looks at every run that is marked active or still owns something. It fails, which alarms, if any look failed. */
export async function sweepDeployment(world: World, { dryRun, runId }: SweepOptions): Promise<Swept[]> {
  const swept = await sweepAll(world, { dryRun, runId });
  const errors = swept.filter(({ state }) => state === 'error').flatMap(({ leftovers }) => leftovers);
  if (errors.length > 0) throw new Error(errors.map(({ id, detail }) => `${id}: ${detail}`).join('\n'));
  return swept;
}
