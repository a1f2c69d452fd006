import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { summarizeCases } from '../analysis/summary.ts';
import { blobIndex } from '../results/blob-index.ts';
import { folderBlobs } from '../results/folder-blobs.ts';
import { RUNS } from '../results/layout.ts';
import type { RunRecord } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { currentTrials, readRun } from '../results/runs.ts';
import { InputError } from '../runtime/errors.ts';
import { system } from '../runtime/system.ts';
import type { Log, World } from '../runtime/world.ts';
import { cliClients } from './clients.ts';
import { warn } from './output.ts';
import type { Stack } from './stack.ts';

export interface StoreOptions {
  results?: string;
  stack?: string;
  json?: boolean;
}

export const DEFAULT_RESULTS = 'results';

const log: Log = { info: () => {}, warn: (message) => warn(message) };

function canBeFolder(path: string): boolean {
  return existsSync(path) ? statSync(path).isDirectory() : canBeFolder(dirname(path));
}

/** The CLI's World, on the results that the options name. */
export async function openWorld(options: StoreOptions, region?: string): Promise<World & { stack?: Stack }> {
  const base = { ...system, log, aws: cliClients(region), deadline: Number.POSITIVE_INFINITY };
  if (options.stack) {
    const stack = await (await import('./stack.ts')).openStack(base.aws, options.stack);
    return { ...base, stack, results: stack.results };
  }
  const place = options.results ?? DEFAULT_RESULTS;
  const remote = /^s3:/i.test(place);
  if (!remote && (/^\w+:\/\//.test(place) || !canBeFolder(resolve(place)))) {
    throw new InputError(`--results ${place}: give a folder or an s3:// prefix`);
  }
  const blobs = remote ? await (await import('./s3-store.ts')).blobsAtUrl(base.aws, place) : folderBlobs(place);
  return { ...base, results: { blobs, index: blobIndex(blobs, log) } };
}

export async function openResults(options: StoreOptions): Promise<Results> {
  return (await openWorld(options)).results;
}

async function resolveId({ blobs, index }: Results, name: string): Promise<string | undefined> {
  if (name === 'latest') return (await index.runs({ limit: 1 }))[0]?.id;
  const ids = (await blobs.children(RUNS)).filter((id) => id.startsWith(name.toLowerCase()));
  if (ids.length > 1)
    throw new InputError(`${ids.length} runs start with ${name}, among them ${ids.slice(-3).join(', ')}`);
  return ids[0];
}

/** A run by its id, the start of its id, or `latest`. One that still runs comes with its trials so far. */
export async function findRun(results: Results, name: string): Promise<RunRecord> {
  const { blobs } = results;
  const exact = /^[\w-]+$/.test(name) ? await readRun(blobs, name) : undefined;
  const id = exact ? undefined : await resolveId(results, name);
  const record = exact ?? (id === undefined ? undefined : await readRun(blobs, id));
  if (!record)
    throw new InputError(
      `There is no run ${name} in ${blobs.locate('')}. \`eksbench list\` shows the runs; those on eks need --stack.`,
    );
  if (record.status !== 'running') return record;
  const sofar = { ...record, trials: await currentTrials(blobs, record.id, record.trials) };
  return { ...sofar, cases: summarizeCases(sofar) };
}
