import pMap from 'p-map';
import { InputError, messageOf } from '../runtime/errors.ts';
import type { Log } from '../runtime/world.ts';
import { type Blobs, getJson } from './blobs.ts';
import { RUNS, runKey, trialKey } from './layout.ts';
import { FORMAT_VERSION, type RunRecord, type RunSummary, type TrialRecord } from './record.ts';
import type { Results } from './results.ts';
import { summaryOf } from './summary.ts';

export const pretty = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** The record comes first: the index can always be made again from it. */
export async function saveRun({ blobs, index }: Results, record: RunRecord): Promise<void> {
  await blobs.put(runKey(record.id, 'run.json'), pretty(record));
  await index.put(record);
}

/** The record as it was last saved. */
export async function readRun(blobs: Blobs, runId: string): Promise<RunRecord | undefined> {
  const key = runKey(runId, 'run.json');
  const body = await blobs.get(key);
  if (!body) return undefined;
  let record: RunRecord | null;
  try {
    record = JSON.parse(new TextDecoder().decode(body));
  } catch (error) {
    throw new InputError(`${blobs.locate(key)} is damaged: ${messageOf(error)}`);
  }
  if (typeof record?.formatVersion !== 'number')
    throw new InputError(`${blobs.locate(key)} is not the record of a run`);
  if (record.formatVersion !== FORMAT_VERSION) {
    const found = `${blobs.locate(key)} has format version ${record.formatVersion}`;
    throw new InputError(`${found}, and this eksbench reads version ${FORMAT_VERSION}: upgrade eksbench`);
  }
  return record;
}

/** For work on many runs, which one unreadable record must not stop. */
export function readRunOrWarn(blobs: Blobs, runId: string, log: Log): Promise<RunRecord | undefined> {
  return readRun(blobs, runId).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    log.warn(`Leaving out a run: ${error.message}`);
    return undefined;
  });
}

export function readTrial(blobs: Blobs, runId: string, trialId: string): Promise<TrialRecord | undefined> {
  return getJson<TrialRecord>(blobs, trialKey(runId, trialId, 'trial.json'));
}

/** Each trial as it stands now: while a run goes on, only the trials' own files are kept up to date. */
export async function currentTrials(blobs: Blobs, runId: string, known: TrialRecord[]): Promise<TrialRecord[]> {
  const begun = new Set(await blobs.children(runKey(runId, 'trials/')));
  const refresh = async (trial: TrialRecord): Promise<TrialRecord> =>
    (!hasEnded(trial) && begun.has(trial.id) && (await readTrial(blobs, runId, trial.id))) || trial;
  return pMap(known, refresh, { concurrency: 64 });
}

/** The index hears nothing between a run's start and its end, so only the rows of running runs cost further reads. */
export function currentSummaries(blobs: Blobs, rows: RunSummary[]): Promise<RunSummary[]> {
  const refresh = async (row: RunSummary): Promise<RunSummary> => {
    const record = row.status === 'running' && (await readRun(blobs, row.id));
    return record ? summaryOf({ ...record, trials: await currentTrials(blobs, row.id, record.trials) }) : row;
  };
  return pMap(rows, refresh, { concurrency: 8 });
}

export function hasEnded({ status }: TrialRecord): boolean {
  return status !== 'pending' && status !== 'running';
}

/** Indexes every stored run again, and gives their number. */
export async function rebuildIndex({ blobs, index }: Results, log: Log): Promise<number> {
  const reindex = async (runId: string): Promise<boolean> => {
    const record = await readRunOrWarn(blobs, runId, log);
    if (record) await index.put(record);
    return record !== undefined;
  };
  return (await pMap(await blobs.children(RUNS), reindex, { concurrency: 8 })).filter(Boolean).length;
}
