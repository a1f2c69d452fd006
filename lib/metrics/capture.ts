import { type Reading, readNumber } from './number.ts';
import type { Pattern } from './pattern.ts';

const REST_BEFORE = /(?:(?<![\w)\]-])-)?(?:\d[\d.]*(?:[eE][-+]?)?|(?<![\w.])\.)?$/;
const REST_AFTER = /^\d*(?:\.\d+)*(?:[eE][-+]?\d+)?/;
/** `1:23` and `1m3`. A colour that has lost its escape byte, as in `[34m12`, is no time. */
const TIME = /(?<![\w.])\d+(?::[0-5]\d)+(?!\d)|(?<![\w.[;])\d+(?:[hm]\d+)+/g;
const SCALE = /^[kKMG](?![A-Za-z])/;
const WINDOW = 40;

/** Appends the value of each match in a line. */
export function captureValues(pattern: Pattern, line: string, unit: string, into: Reading[]): void {
  const { regex, group, delimited } = pattern;
  regex.lastIndex = 0;
  for (let match = regex.exec(line); match; match = regex.exec(line)) {
    if (match[0] === '') regex.lastIndex++;
    const text = match[group];
    if (!text) continue;
    const start = match.index + (match[0].endsWith(text) ? match[0].length - text.length : match[0].lastIndexOf(text));
    const mayBeCut =
      (!delimited.before && mayContinue(line, start - 1)) ||
      (!delimited.after && mayContinue(line, start + text.length)) ||
      start < match.index;
    into.push(mayBeCut ? readWhole(pattern, line, match.index, unit) : readNumber(text, unit));
  }
}

function mayContinue(line: string, at: number): boolean {
  return at >= 0 && at < line.length && line[at] !== ' ' && '0123456789.,-eE:hmkKMG'.includes(line[at] as string);
}

const located = new WeakMap<RegExp, RegExp>();

/** `([\d.]+)` takes 4.9 out of 4.9e-05, and 1 out of 1,234, 1:23 or 1k. None is the number that was printed. */
function readWhole({ regex, group, delimited }: Pattern, line: string, from: number, unit: string): Reading {
  const locator = located.get(regex) ?? new RegExp(regex, `${regex.flags}d`);
  located.set(regex, locator);
  locator.lastIndex = from;
  let [start, end] = locator.exec(line)?.indices?.[group] ?? [from, from];
  const captured = line.slice(start, end);
  const open = {
    before: !delimited.before && /^[\d.]/.test(captured),
    after: !delimited.after && /[\d.]$/.test(captured),
  };
  if (open.before) start -= REST_BEFORE.exec(line.slice(Math.max(0, start - WINDOW), start))?.[0].length ?? 0;
  if (open.after) end += REST_AFTER.exec(line.slice(end, end + WINDOW))?.[0].length ?? 0;
  regex.lastIndex = Math.max(regex.lastIndex, end);

  const whole = line.slice(start, end);
  const before = open.before ? line.slice(Math.max(0, start - WINDOW), start) : '';
  const after = open.after ? line.slice(end, end + WINDOW) : '';
  if (/(?<![\d.])\d+,$/.test(before) || (!whole.includes('.') && /^,\d/.test(after))) {
    return {
      problem:
        'is ambiguous: a comma joins it to more digits. Capture the comma if it is part of the number, as (\\S+) does, or else write it beside the group',
    };
  }
  if (isPartOfTime(before, whole, after)) {
    return {
      problem: 'is one part of a time such as 1:23 or 1m3s. Print one number, or write the rest beside the group',
    };
  }
  const scale = SCALE.exec(after)?.[0] ?? '';
  return readNumber(unit.startsWith(scale) ? whole : whole + scale, unit);
}

function isPartOfTime(before: string, whole: string, after: string): boolean {
  const isInside = (at: number): boolean =>
    [...(before + whole + after).matchAll(TIME)].some(({ index, 0: time }) => index < at && at < index + time.length);
  return isInside(before.length) || isInside(before.length + whole.length);
}
