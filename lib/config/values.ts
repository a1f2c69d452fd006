import type { Scalar } from '../plan/plan.ts';

export type Path = (string | number)[];
export type Mapping = Record<string, unknown>;

/** A number or boolean whose spelling would be lost, such as 1.30 or True. A field that wants text takes the spelling. */
export class Written {
  readonly value: number | boolean;
  readonly text: string;

  constructor(value: number | boolean, text: string) {
    this.value = value;
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): number | boolean {
    return this.value;
  }
}

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Written);
}

export function isScalar(value: unknown): value is Scalar | Written {
  return value instanceof Written || ['string', 'number', 'boolean'].includes(typeof value);
}

export const unwrapped = (value: unknown): unknown => (value instanceof Written ? value.value : value);

/** How a value is recorded: 1e-4 and 1.0 are numbers, while 2.10, 007 and long digit strings are versions and ids. */
export function labelOf(value: Scalar | Written): Scalar {
  if (!(value instanceof Written)) return value;
  if (typeof value.value === 'boolean') return value.value;
  const isName = /^(?:[1-9]\d*\.\d*[1-9]0+|0[\dxo].*|\d{16,})$/.test(value.text) || !Number.isFinite(value.value);
  return isName ? value.text : value.value;
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) {
    if (!(isMapping(value) || Array.isArray(value)) || !Object.hasOwn(value, key)) return undefined;
    value = (value as Mapping)[key];
  }
  return value;
}

/** A copy in which `change` has replaced everything that is not a list or a mapping. */
export function mapLeaves(value: unknown, change: (leaf: unknown, path: Path) => unknown, path: Path = []): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, change, [...path, index]));
  if (!isMapping(value)) return change(value, path);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change, [...path, key])]));
}

/** Every mapping in a value, outermost first. */
export function* mappingsIn(value: unknown): Generator<Mapping> {
  if (isMapping(value)) yield value;
  if (isMapping(value) || Array.isArray(value)) for (const item of Object.values(value)) yield* mappingsIn(item);
}
