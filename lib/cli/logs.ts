import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Blobs } from '../results/blobs.ts';
import { trialKey } from '../results/layout.ts';
import { chainOf, listParts } from '../results/log-parts.ts';
import type { RunRecord, TrialRecord } from '../results/record.ts';
import { InputError } from '../runtime/errors.ts';
import { EXIT, printable, printJson, warn } from './output.ts';
import { findRun, openResults, type StoreOptions } from './store.ts';

interface StoredLog {
  trial: string;
  replica: string;
  keys: string[];
}

/** One trial by its id, or several by their case or experiment. */
function trialsNamed({ id, trials }: RunRecord, name: string | undefined): TrialRecord[] {
  const exact = trials.filter((trial) => trial.id === name);
  const found =
    exact.length > 0 ? exact : trials.filter((trial) => [undefined, trial.case, trial.experiment].includes(name));
  if (found.length > 0 || name === undefined) return found;
  const some = trials.slice(0, 10).map((trial) => trial.id);
  throw new InputError(`Run ${id} has no trial ${name}. It has ${some.join(', ')}${trials.length > 10 ? ', …' : ''}`);
}

async function logsOf(blobs: Blobs, runId: string, { id: trial, status }: TrialRecord): Promise<StoredLog[]> {
  const logs = new Map<string, string[]>();
  for (const [replica, parts] of status === 'running' ? await listParts(blobs, runId, trial) : []) {
    logs.set(
      replica,
      chainOf(parts).map(({ key }) => key),
    );
  }
  for (const { key } of await blobs.list(trialKey(runId, trial, 'logs/'))) logs.set(basename(key, '.log'), [key]);
  const found = [...logs].map(([replica, keys]) => ({ trial, replica, keys }));
  return found.sort((a, b) => a.replica.localeCompare(b.replica, 'en', { numeric: true }));
}

async function* bytesOf(blobs: Blobs, { keys }: StoredLog): AsyncIterable<Buffer> {
  for (const key of keys) yield* (await blobs.stream(key)) ?? [];
}

/** A log must not steer a terminal. Carriage returns stay, or each update of a progress bar would take a line. */
async function* forTerminal(chunks: Readable): AsyncIterable<string> {
  for await (const chunk of chunks.setEncoding('utf8')) {
    yield stripVTControlCharacters(chunk).split('\r').map(printable).join('\r');
  }
}

export async function main(
  [name = '', trial]: string[],
  options: StoreOptions & { replica?: string },
): Promise<number> {
  const results = await openResults(options);
  const { blobs } = results;
  const record = await findRun(results, name);
  const begun = trialsNamed(record, trial).filter(({ startedAt }) => startedAt !== null);
  const all: StoredLog[] = [];
  for (const each of begun) all.push(...(await logsOf(blobs, record.id, each)));
  const logs = all.filter(({ replica }) => (options.replica ?? replica) === replica);
  if (logs.length === 0 && all.length > 0) {
    throw new InputError(
      `There is no replica ${options.replica}. There are ${[...new Set(all.map(({ replica }) => replica))].slice(0, 10).join(', ')}`,
    );
  }

  if (options.json) {
    const read = async (log: StoredLog): Promise<object> => ({
      trial: log.trial,
      replica: log.replica,
      text: await text(bytesOf(blobs, log)),
    });
    printJson(await Promise.all(logs.map(read)));
    return EXIT.ok;
  }
  if (logs.length === 0) warn(`No log is stored${record.status === 'running' ? ' yet' : ''}.`);
  async function* everything(): AsyncIterable<Buffer | string> {
    for (const [index, log] of logs.entries()) {
      if (logs.length > 1 || begun.length > 1) yield `${index > 0 ? '\n' : ''}==> ${log.trial} ${log.replica} <==\n`;
      yield* bytesOf(blobs, log);
    }
  }
  const bytes = Readable.from(everything(), { objectMode: false });
  await pipeline(process.stdout.isTTY ? forTerminal(bytes) : bytes, process.stdout, { end: false }).catch((error) => {
    if (error.code !== 'EPIPE') throw error;
  });
  return EXIT.ok;
}
