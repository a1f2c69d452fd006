import { extname } from 'node:path';
import { toJUnit } from '../report/export/junit.ts';
import { toMarkdown } from '../report/export/markdown.ts';
import { toCsv, toJsonLines, trialRows } from '../report/export/rows.ts';
import { InputError } from '../runtime/errors.ts';
import { EXIT, printJson } from './output.ts';
import { saveOutput } from './save.ts';
import { findRun, openResults, type StoreOptions } from './store.ts';

/** By name, and by file extension. */
const FORMATS = new Map(
  Object.entries({
    csv: toCsv,
    jsonl: toJsonLines,
    ndjson: toJsonLines,
    markdown: toMarkdown,
    md: toMarkdown,
    junit: toJUnit,
    xml: toJUnit,
  }),
);

export async function main(
  [name = '']: string[],
  options: StoreOptions & { format?: string; out?: string },
): Promise<number> {
  const { out, json } = options;
  const format = options.format ?? (extname(out ?? '').slice(1) || 'csv');
  const render = FORMATS.get(format.toLowerCase());
  if (!render) throw new InputError(`There is no format ${format}. Give --format csv, jsonl, markdown or junit.`);
  const record = await findRun(await openResults(options), name);
  if (out !== undefined) await saveOutput(out, render(record), json);
  else if (json) printJson(options.format ? render(record) : trialRows(record));
  else process.stdout.write(render(record));
  return EXIT.ok;
}
