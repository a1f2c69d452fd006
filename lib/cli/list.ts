import { renderTable } from '../report/table.ts';
import { formatUsd } from '../report/text.ts';
import type { RunSummary } from '../results/record.ts';
import { currentSummaries } from '../results/runs.ts';
import { warnOfOrphans } from './orphans.ts';
import { EXIT, print, printable, printJson, wantsColor, warn } from './output.ts';
import { openWorld, type StoreOptions } from './store.ts';

const COLUMNS = ['run', 'name', 'target', 'trigger', 'status', 'trials', 'teardown', 'est. cost'];

function row({ id, name, target, trigger, status, trials, teardown, usd }: RunSummary): string[] {
  return [
    id,
    name,
    target,
    trigger,
    status,
    `${trials.succeeded}/${trials.total}`,
    teardown,
    usd === null ? '' : formatUsd(usd),
  ];
}

export async function main(_: string[], options: StoreOptions & { name?: string; limit: number }): Promise<number> {
  const { name, limit } = options;
  const world = await openWorld(options);
  const { index, blobs } = world.results;
  const found = await index.runs({ name, limit: limit + 1 });
  const runs = await currentSummaries(blobs, found.slice(0, limit));
  if (options.json) printJson(runs);
  else if (runs.length === 0) print(printable(`No runs${name ? ` of ${name}` : ''} in ${blobs.locate('')}.`));
  else
    print(renderTable({ columns: COLUMNS.map((title) => ({ title })), rows: runs.map(row) }, { color: wantsColor() }));
  if (found.length > limit) warn(`These are the newest ${limit}; --limit shows more.`);
  await warnOfOrphans(world, runs);
  return EXIT.ok;
}
