import { loadHistory } from '../analysis/history.ts';
import { renderReport } from '../report/html.ts';
import { EXIT } from './output.ts';
import { saveOutput } from './save.ts';
import { findRun, openResults, type StoreOptions } from './store.ts';

export async function main([name = '']: string[], options: StoreOptions & { out?: string }): Promise<number> {
  const results = await openResults(options);
  const record = await findRun(results, name);
  const report = renderReport(record, await loadHistory(results.index, record));
  await saveOutput(options.out ?? `report-${record.id}.html`, report, options.json);
  return EXIT.ok;
}
