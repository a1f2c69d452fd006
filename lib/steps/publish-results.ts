import { loadHistory } from '../analysis/history.ts';
import { renderReport } from '../report/html.ts';
import { runKey } from '../results/layout.ts';
import type { RunRecord } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { saveRun } from '../results/runs.ts';
import type { World } from '../runtime/world.ts';
import type { RunMessage } from './messages.ts';
import { closingRecord } from './record.ts';
import { runRef } from './run.ts';
import { stopRun } from './stop.ts';

export async function saveReport({ blobs, index }: Results, record: RunRecord): Promise<void> {
  await blobs.put(runKey(record.id, 'report.html'), renderReport(record, await loadHistory(index, record)));
}

/** Runs beside the teardown, so that nobody waits ten minutes for numbers that are already known. */
export async function publishResultsStep(world: World, { runId }: RunMessage): Promise<RunMessage> {
  const run = runRef(world, runId);
  const record = await closingRecord(run, await stopRun(run, 'finished'));
  await saveRun(world.results, record);
  // Elsewhere the teardown takes seconds, and the last step's report is soon enough.
  if (record.target === 'eks') await saveReport(world.results, record);
  return { runId };
}
