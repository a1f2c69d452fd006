import * as z from 'zod';
import { LIMITS } from './limits.ts';
import { parseDollars, parseDuration, parseNumber } from './units.ts';
import { isMapping, isScalar, labelOf, mapLeaves, unwrapped } from './values.ts';

/*
 * The schema's building blocks. Each takes a value as people write it, and each `error` says what is allowed;
 * validate.ts adds the value and the place.
 */

type Field<Value> = z.ZodType<Value>;

const SCALAR = { type: ['string', 'number', 'boolean'] };
const LONGEST_WORD = 2000;
const asText = (value: unknown): unknown => (isScalar(value) ? String(value) : value);

/** Any scalar, as it was written. */
export const text = z.preprocess(asText, z.string({ error: 'text' })).meta(SCALAR);

/** A short scalar that `parse` turns into a value, or into undefined if it is not `allowed`. */
export function parsed<Value>(
  allowed: string,
  parse: (word: string) => Value | undefined,
  json: object = SCALAR,
): Field<Value> {
  const convert = (word: string, context: z.RefinementCtx): Value => {
    const value = word.length > LONGEST_WORD ? undefined : parse(word.trim());
    if (value === undefined) context.addIssue({ code: 'custom', message: allowed });
    return value as Value;
  };
  return z.preprocess(asText, z.string({ error: allowed }).transform(convert)).meta({ ...json });
}

export const matching = (pattern: RegExp, allowed: string): Field<string> =>
  parsed(allowed, (word) => (pattern.test(word) ? word : undefined));

export const lowerCase = (pattern: RegExp, allowed: string): Field<string> =>
  parsed(allowed, (word) => (pattern.test(word.toLowerCase()) ? word.toLowerCase() : undefined));

export const ONE_OF = 'one of ';

/** One of some words, in any letter case and with or without hyphens. */
export function oneOf<const Word extends string>(...words: Word[]): Field<Word> {
  const fold = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');
  const byFold = new Map(words.map((word) => [fold(word), word]));
  return parsed(ONE_OF + words.join(', '), (word) => byFold.get(fold(word)), { enum: words });
}

export function integer(minimum: number, maximum: number): Field<number> {
  const read = (word: string): number | undefined => {
    const value = parseNumber(word) ?? Number.NaN;
    return Number.isInteger(value) && value >= minimum && value <= maximum ? value : undefined;
  };
  return parsed(`a whole number from ${minimum} to ${maximum}`, read, { type: 'integer', minimum, maximum });
}

const positive = (value: number | undefined): number | undefined => (value && value > 0 ? value : undefined);
const DURATION = 'a duration with a unit, such as 90s, 30m or 1h30m';

export const number = parsed('a number, such as 9000 or 0.5', parseNumber, { type: 'number' });
export const duration = parsed(`${DURATION}, above 0`, (word) => positive(parseDuration(word)), { type: 'string' });
export const durationOrZero = parsed(DURATION, parseDuration);
export const dollars = parsed('US dollars above 0, such as 250 or $250', (word) => positive(parseDollars(word)));

export const percentage = parsed('a percentage with its sign, such as 5%', (word) => {
  const value = word.endsWith('%') ? parseNumber(word.slice(0, -1).trim()) : undefined;
  return value !== undefined && value >= 0 ? value / 100 : undefined;
});

export const flag = parsed(
  'true or false',
  (word) => (/^(true|yes|on)$/i.test(word) ? true : /^(false|no|off)$/i.test(word) ? false : undefined),
  { type: 'boolean' },
);

const NAME = new RegExp(`^(?!__proto__$)\\P{Cc}{1,${LIMITS.nameLength}}$`, 'u');

/** History is kept by name, so names that look the same must be the same. */
export const name = parsed(`a name of 1 to ${LIMITS.nameLength} characters on one line`, (word) =>
  NAME.test(word) ? word.normalize('NFC').replace(/\p{Zs}/gu, ' ') : undefined,
);

export const dnsLabel = (longest: number): Field<string> =>
  lowerCase(
    new RegExp(`^[a-z0-9]([-a-z0-9]{0,${longest - 2}}[a-z0-9])?$`),
    `a name of at most ${longest} letters, digits and inner hyphens`,
  );

export const objectName = matching(/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/, 'the name of a Kubernetes object');
export const variable = matching(
  /^(?!__proto__$)[A-Za-z_]\w*$/,
  'a variable name: letters, digits and _, with no digit first',
);
export const word = matching(/^\S+$/, 'text without spaces');
export const webUrl = matching(/^https?:\/\/[^\s/@]+(\/\S*)?$/, 'an https:// URL with no login in it');
export const filePath = matching(/^\P{Cc}+$/u, 'a path');

/** A scalar that keeps its type. */
export const label = z
  .preprocess(
    (value) => (isScalar(value) ? labelOf(value) : value),
    z.custom<string | number | boolean>(isScalar, { error: 'text, a number or a boolean' }),
  )
  .meta(SCALAR);

/** Data that is handed on unread. */
export const freeform = z.preprocess(
  (value) => mapLeaves(value, unwrapped),
  z.record(z.string(), z.unknown(), { error: 'a mapping' }),
);

/** A mapping with fixed keys. An empty key counts as absent, and so does one that starts with `x-`, to hold anchors. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): Field<z.output<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape).join(', ');
  const isAbsent = (key: string, value: unknown): boolean =>
    key.startsWith('x-') || (value === null && Object.hasOwn(shape, key));
  const tidy = (value: unknown): unknown =>
    isMapping(value)
      ? Object.fromEntries(Object.entries(value).filter(([key, item]) => !isAbsent(key, item)))
      : asText(value ?? undefined);
  const error = (issue: { code: string }): string =>
    issue.code === 'unrecognized_keys' ? keys : `a mapping with the keys ${keys}`;
  return z.preprocess(tidy, z.strictObject(shape, { error }));
}

/** A mapping whose keys the user chooses. */
export function named<Value>(key: Field<string>, value: Field<Value>, example: string): Field<Record<string, Value>> {
  return z.record(key as z.ZodType<string, string>, value, { error: `a mapping, such as ${example}` });
}

export const list = <Item>(item: Field<Item>): Field<Item[]> => z.array(item, { error: 'a list' });

export const filledList = <Item>(item: Field<Item>): Field<Item[]> =>
  z.array(item, { error: 'a list' }).min(1, { error: 'a list with at least one entry' });

export const oneOrMore = <Item>(item: Field<Item>): Field<Item[]> =>
  z.union([item.transform((value) => [value]), list(item)]);
