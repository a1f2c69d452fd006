import { MIN_BASELINE_RUNS } from '../analysis/baseline.ts';
import { judgements } from '../report/findings.ts';
import { saveRun } from '../results/runs.ts';
import { InputError } from '../runtime/errors.ts';
import { saveReport } from '../steps/publish-results.ts';
import { EXIT, print, printable, printJson } from './output.ts';
import { findRun, openResults, type StoreOptions } from './store.ts';

export async function main([name = '']: string[], options: StoreOptions): Promise<number> {
  const results = await openResults(options);
  const record = await findRun(results, name);
  const missed = judgements(record).filter(({ status }) => status === 'failed');
  // The pipeline saves the record once more after the teardown, and could overwrite this.
  if (record.teardown.status === 'pending')
    throw new InputError(`Run ${record.id} has not ended. Accept it once it has.`);
  if (record.status === 'cancelled')
    throw new InputError(`Run ${record.id} was cancelled, so it cannot be a baseline.`);
  if (missed.length === 0)
    throw new InputError(`Run ${record.id} missed no expectation, so there is nothing to accept.`);

  const accepted = { ...record, accepted: true };
  await saveRun(results, accepted);
  await saveReport(results, accepted);
  if (options.json) {
    printJson({ id: record.id, accepted: record.expectations.filter(({ status }) => status === 'failed') });
    return EXIT.ok;
  }
  for (const subject of new Set(missed.map(({ subject }) => subject))) print(printable(`Accepted: ${subject}`));
  print(
    `The baseline starts again from this run, and is formed after ${MIN_BASELINE_RUNS - 1} more. Limits set by min and max still hold.`,
  );
  return EXIT.ok;
}
