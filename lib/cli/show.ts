import { printRun } from './conclusion.ts';
import { EXIT } from './output.ts';
import { findRun, openResults, type StoreOptions } from './store.ts';

export async function main([name = '']: string[], options: StoreOptions): Promise<number> {
  const results = await openResults(options);
  printRun(results, await findRun(results, name), options.json);
  return EXIT.ok;
}
