import { closeSync, openSync, readSync } from 'node:fs';
import { formatNumber } from '../analysis/format.ts';
import { evaluateMetrics } from '../metrics/evaluate.ts';
import { checkParserOptions, PARSER_NAMES } from '../metrics/parsers.ts';
import { checkPattern } from '../metrics/pattern.ts';
import { LogReader } from '../metrics/reader.ts';
import type { MetricSpec } from '../metrics/spec.ts';
import { renderTable } from '../report/table.ts';
import { unitOf } from '../report/text.ts';
import { InputError, messageOf } from '../runtime/errors.ts';
import { EXIT, print, printJson, wantsColor, warn } from './output.ts';

interface Options {
  parser?: string;
  pattern?: string;
  set?: Record<string, string>;
  json?: boolean;
}

const replica = { name: 'log', role: 'worker', index: 0 };

function specOf({ parser, pattern, set = {} }: Options): MetricSpec {
  if (pattern !== undefined && !parser) {
    const problem = checkPattern(pattern);
    if (problem) throw new InputError(`--pattern ${pattern}: ${problem}`);
    if (Object.keys(set).length > 0)
      throw new InputError('--set gives options to a --parser, and a --pattern has none');
    return { type: 'pattern', name: 'value', pattern, reduce: 'median', skipFirst: 0, unit: '', per: 'job' };
  }
  if (!parser || pattern !== undefined) {
    throw new InputError(`Give either --pattern or --parser, which is one of ${PARSER_NAMES.join(', ')}.`);
  }
  const [wrong] = checkParserOptions(parser.toLowerCase(), set);
  if (wrong) throw new InputError(`--set: ${wrong.problem}`);
  return { type: 'parser', parser: parser.toLowerCase(), options: set };
}

/** One buffer, used again and again: a stream's fresh buffers and thread hops cost more than the parsing. */
function* chunksOf(file: string): Generator<Buffer> {
  const [descriptor, buffer] = [openSync(file, 'r'), Buffer.alloc(1 << 18)];
  try {
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer)) {
      yield buffer.subarray(0, size);
    }
  } finally {
    closeSync(descriptor);
  }
}

export async function main([file = '']: string[], options: Options): Promise<number> {
  const specs = [specOf(options)];
  const reader = new LogReader(specs, replica);
  let binary: boolean | undefined;
  try {
    for await (const chunk of file === '-' ? process.stdin : chunksOf(file)) {
      binary ??= chunk.includes(0);
      reader.write(chunk);
    }
  } catch (error) {
    throw new InputError(`${file} cannot be read: ${messageOf(error)}`);
  }
  reader.end();

  const { metrics, problems } = evaluateMetrics({
    specs,
    logs: [{ replica, saved: reader.save() }],
    files: [],
    needsEfa: false,
  });
  if (options.json) printJson(metrics);
  for (const problem of problems) warn(`${file} gives no valid result. ${problem}`);
  if (problems.length > 0 && binary) warn('It is not UTF-8 text. If it is compressed or UTF-16, convert it first.');
  if (problems.length > 0) return EXIT.failed;
  if (options.json) return EXIT.ok;

  const columns = [{ title: 'metric' }, { title: 'value', numeric: true }, { title: 'unit' }, { title: 'better' }];
  const rows = Object.entries(metrics).map(([name, { value, unit, per = 'job', better }]) => [
    name,
    formatNumber(value, 10),
    unitOf({ unit, per }),
    better ?? '',
  ]);
  print(renderTable({ columns, rows }, { color: wantsColor() }));
  return EXIT.ok;
}
