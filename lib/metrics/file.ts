import { posix } from 'node:path';
import { type Reading, readNumber } from './number.ts';
import { type MetricSpec, type Replica, readsReplica } from './spec.ts';

type FileSpec = Extract<MetricSpec, { type: 'file' }>;

/** What one output file gave, by the position of the spec. It holds none of the file's text. */
export interface FileState {
  replica: Replica;
  readings: (Reading | null)[];
}

/** Whether a metric reads this file of `$EKSBENCH_OUTPUT`. */
export function isMetricFile(specs: MetricSpec[], path: string): boolean {
  return specs.some((spec) => readsFile(spec, path));
}

export function readFileMetrics(specs: MetricSpec[], replica: Replica, path: string, text: string): FileState {
  const readings = specs.map((spec) =>
    readsFile(spec, path) && readsReplica(spec, replica) ? readValue(spec, text.trim()) : null,
  );
  return { replica, readings };
}

function readsFile(spec: MetricSpec, path: string): spec is FileSpec {
  return spec.type === 'file' && posix.normalize(spec.file) === posix.normalize(path);
}

function readValue({ file, path, unit }: FileSpec, text: string): Reading {
  const explain = (reading: Reading, what: string): Reading =>
    typeof reading === 'number' ? reading : { problem: `${what} ${reading.problem}` };
  if (text === '') return { problem: `${file} is empty` };
  if (!path) {
    if (/^[{[]/.test(text)) return { problem: `${file} holds JSON. Say where the number is with \`path\`` };
    if (text.includes('\n')) return { problem: `${file} has several lines, and should hold one number` };
    return explain(readNumber(text, unit), file);
  }

  let document: unknown;
  try {
    // Python's json module writes NaN and Infinity bare, and they may sit beside a good value.
    document = JSON.parse(
      text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g, (all, bare) => (bare ? `"${bare}"` : all)),
    );
  } catch {
    // The parser's own message quotes the text.
    return { problem: `${file} is not one whole JSON value in UTF-8` };
  }
  const value = lookUp(
    document,
    path
      .replace(/\[(-?\d+)\]/g, '.$1')
      .replace(/^\$?\./, '')
      .split('.'),
  );
  if (value === undefined) return { problem: `${file} has no ${path}` };
  if (typeof value === 'number' || typeof value === 'string') {
    return explain(readNumber(String(value), unit), `${path} in ${file}`);
  }
  const kind = value === null || typeof value === 'boolean' ? value : Array.isArray(value) ? 'a list' : 'an object';
  return { problem: `${path} in ${file} is ${kind}, not a number` };
}

/** A key may itself hold dots, as fio's "99.000000" does. */
function lookUp(value: unknown, parts: string[]): unknown {
  if (parts.length === 0) return value;
  if (Array.isArray(value)) {
    return /^-?\d+$/.test(parts[0] as string) ? lookUp(value.at(Number(parts[0])), parts.slice(1)) : undefined;
  }
  if (typeof value !== 'object' || value === null) return undefined;
  for (let taken = 1; taken <= parts.length; taken++) {
    const key = parts.slice(0, taken).join('.');
    const found = Object.hasOwn(value, key) ? lookUp(Reflect.get(value, key), parts.slice(taken)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}
