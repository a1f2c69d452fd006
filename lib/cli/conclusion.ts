import { renderRun } from '../report/terminal.ts';
import { runKey } from '../results/layout.ts';
import type { RunRecord } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { EXIT, print, printable, printJson, wantsColor } from './output.ts';

export function exitCodeOf({ status, refused, teardown, expectations }: RunRecord): number {
  if (teardown.status === 'leaked') return EXIT.leaked;
  if (status === 'cancelled') return EXIT.interrupted;
  if (status === 'failed') return refused ? EXIT.badInput : EXIT.failed;
  return expectations.some((result) => result.status === 'failed') ? EXIT.expectation : EXIT.ok;
}

export function printRun({ blobs }: Results, record: RunRecord, json: boolean | undefined): void {
  if (json) printJson(record);
  else print(renderRun(record, { color: wantsColor() }));
  if (!json && record.status !== 'running')
    print(printable(`Report: ${blobs.locate(runKey(record.id, 'report.html'))}`));
}
