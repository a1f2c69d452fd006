import { renderTable } from '../report/table.ts';
import type { RunSummary } from '../results/record.ts';
import { EXIT, print, printJson, warn } from './output.ts';
import { openResults, type StoreOptions } from './store.ts';

function row({ id, name, target, trigger, status, trials, teardown, usd }: RunSummary): string[] {
  return [
    id,
    name,
    target,
    trigger,
    status,
    `${trials.succeeded}/${trials.total}`,
    teardown,
    usd === null ? '' : `$${usd.toFixed(2)}`,
  ];
}

export async function main(_: string[], options: StoreOptions & { name?: string; limit: number }): Promise<number> {
  const { name, limit } = options;
  const { index, blobs } = await openResults(options);
  const found = await index.runs({ name, limit: limit + 1 });
  const runs = found.slice(0, limit);
  if (options.json) printJson(runs);
  else if (runs.length === 0) print(`No runs in ${blobs.locate('')}.`);
  else
    print(
      renderTable(['run', 'name', 'target', 'trigger', 'status', 'trials', 'teardown', 'est. cost'], runs.map(row)),
    );
  if (found.length > limit) warn(`These are the newest ${limit}; --limit shows more.`);
  return EXIT.ok;
}
