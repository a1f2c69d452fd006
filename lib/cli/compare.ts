import { compareRuns } from '../analysis/compare.ts';
import { loadHistory } from '../analysis/history.ts';
import { renderComparison } from '../report/comparison.ts';
import { EXIT, print, printJson, wantsColor } from './output.ts';
import { findRun, openResults, type StoreOptions } from './store.ts';

export async function main([first = '', second = '']: string[], options: StoreOptions): Promise<number> {
  const results = await openResults(options);
  const [a, b] = await Promise.all([findRun(results, first), findRun(results, second)]);
  // Up to the later of the two, so that the answer is the same in either order, and on any later day.
  const history = await loadHistory(results.index, {
    ...b,
    startedAt: [a.startedAt, b.startedAt].sort()[1] as string,
  });
  const comparison = compareRuns(a, b, history);
  if (options.json) printJson(comparison);
  else print(renderComparison(comparison, { color: wantsColor() }));
  return EXIT.ok;
}
