import { printRun } from './conclusion.ts';
import { warnOfOrphans } from './orphans.ts';
import { EXIT } from './output.ts';
import { findRun, openWorld, type StoreOptions } from './store.ts';

export async function main([name = '']: string[], options: StoreOptions): Promise<number> {
  const world = await openWorld(options);
  const record = await findRun(world.results, name);
  printRun(world.results, record, options.json);
  await warnOfOrphans(world, [record]);
  return EXIT.ok;
}
