import { activeKey, sourceKey, stateKey } from '../results/layout.ts';
import { PARTS } from '../results/log-parts.ts';
import type { RunRecord, Teardown } from '../results/record.ts';
import { saveRun } from '../results/runs.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import type { RunRef } from '../targets/target.ts';
import type { RunMessage } from './messages.ts';
import { saveReport } from './publish-results.ts';
import { closingRecord } from './record.ts';
import { runRef } from './run.ts';
import { stopRun } from './stop.ts';
import { PROGRESS } from './trial-progress.ts';

/** Where a deployment and the CLI differ when a run ends. */
export interface FinishNeeds {
  /** A Lambda may outlive its execution, so a deployment keeps the run's marker until a sweep has looked again. */
  unmarks?: true;
  releaseSlot?(world: World, runId: string): Promise<void>;
  announce?(run: RunRef, record: RunRecord): Promise<void>;
}

type Verdict = RunMessage & ({ status: 'succeeded' } | { status: 'failed'; error: string; cause: string });

const UNVERIFIED: Teardown = {
  status: 'leaked',
  leftovers: [{ type: 'unknown', id: 'all', detail: 'the teardown step itself failed, so nothing was verified' }],
};

function verdictOf({ id: runId, status, reason, refused, teardown }: RunRecord): Verdict {
  const failed = (error: string, cause: string): Verdict => ({
    runId,
    status: 'failed',
    error,
    cause: cause.slice(0, 30_000),
  });
  if (status === 'failed') return failed(refused ? 'RunRefused' : 'RunFailed', reason ?? status);
  if (status === 'cancelled') return failed('RunCancelled', reason ?? status);
  if (teardown.status !== 'leaked') return { runId, status: 'succeeded' };
  return failed('RunLeaked', teardown.leftovers.map(({ type, id }) => `${type} ${id}`).join(', '));
}

async function dropWorkingFiles({ id, world }: RunRef): Promise<void> {
  const { blobs } = world.results;
  const listings = await Promise.all([PARTS, `${PROGRESS}/`].map((group) => blobs.list(stateKey(id, group))));
  await blobs.delete([sourceKey(id), ...listings.flat().map(({ key }) => key)]);
}

/** Saves the record with the teardown's result. `record.teardown` is no longer pending after this. */
export async function finishRun(run: RunRef, needs: FinishNeeds): Promise<RunRecord> {
  const { world } = run;
  await needs.releaseSlot?.(world, run.id);
  const closing = await closingRecord(run, await stopRun(run, 'finished'));
  const record = closing.teardown.status === 'pending' ? { ...closing, teardown: UNVERIFIED } : closing;
  // The numbers matter more than their report, and `eksbench report` can make it later.
  await saveReport(world.results, record).catch((error) =>
    world.log.warn(`Cannot write the report: ${messageOf(error)}`),
  );
  await saveRun(world.results, record);
  await Promise.all([needs.announce?.(run, record), dropWorkingFiles(run)]);
  if (needs.unmarks && record.teardown.status === 'clean') await world.results.blobs.delete([activeKey(run.id)]);
  return record;
}

export async function finishStep(world: World, { runId }: RunMessage, needs: FinishNeeds): Promise<Verdict> {
  return verdictOf(await finishRun(runRef(world, runId), needs));
}
