import { randomUUID } from 'node:crypto';
import { StatesError } from './failure.ts';

function fieldsOf(path: string): string[] {
  if (!/^\$(\.\w+|\[\d+\])*$/.test(path))
    throw new StatesError('States.Runtime', `the path ${path} is not implemented`);
  return path.match(/\w+/g) ?? [];
}

export function lookUp(data: unknown, path: string): unknown {
  return fieldsOf(path).reduce((value, field) => (value as Record<string, unknown> | undefined)?.[field], data);
}

export function select(data: unknown, path: string): unknown {
  const value = lookUp(data, path);
  if (value === undefined) throw new StatesError('States.Runtime', `the path ${path} selects nothing`);
  return value;
}

export function placeResult(input: unknown, path: string | null | undefined, result: unknown): unknown {
  if (path === null) return input;
  const place = (into: unknown, [field, ...rest]: string[]): unknown =>
    field === undefined ? result : { ...(into as object), [field]: place(lookUp(into, `$.${field}`), rest) };
  return place(input, fieldsOf(path ?? '$'));
}

function evaluate(data: unknown, expression: string): unknown {
  if (expression === 'States.UUID()') return randomUUID();
  const [, template, list] = /^States\.Format\('([^'\\]*)', (.*)\)$/.exec(expression) ?? [];
  if (template === undefined || list === undefined) return select(data, expression);
  const values = list.split(', ').map((argument) => evaluate(data, argument));
  return template.replaceAll('{}', () => String(values.shift()));
}

/** Fills in a payload template, whose fields that end in `.$` are paths or intrinsic functions. */
export function fill(template: unknown, data: unknown): unknown {
  if (Array.isArray(template)) return template.map((item) => fill(item, data));
  if (typeof template !== 'object' || template === null) return template;
  return Object.fromEntries(
    Object.entries(template).map(([field, value]) =>
      field.endsWith('.$') ? [field.slice(0, -2), evaluate(data, value)] : [field, fill(value, data)],
    ),
  );
}
