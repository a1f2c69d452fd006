/** A value, or our own words on why there is none. */
export type Reading = number | { problem: string };

const PLAIN = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$/;
const GROUPED = /^[-+]?[1-9]\d{0,2}([,_'’\u00a0\u202f ])\d{3}(?:\1\d{3})*(?:\.\d+)?$/;
const OPENING = /^[\s([{"'=$]+/;
const CLOSING = /[\s)\]}"',;:|!.%]+$/;
const LONGEST = 400;

const NOT_FINITE = { problem: 'is not finite (NaN or infinity)' };

/** Reads a number as programs print it, with the punctuation around it, and `unit` after it. */
export function readNumber(text: string, unit = ''): Reading {
  const quick = shortDecimal(text);
  if (quick >= 0) return quick;
  if (text.length > LONGEST) return { problem: 'is a long text, not a number' };
  if (PLAIN.test(text)) return finite(Number(text));
  let bare = text.replace(OPENING, '').replace(CLOSING, '').replace('−', '-');
  if (unit && bare.endsWith(unit)) bare = bare.slice(0, -unit.length).trimEnd();
  if (PLAIN.test(bare)) return finite(Number(bare));
  if (GROUPED.test(bare)) return finite(Number(bare.replace(/[^-\d.]/g, '')));
  if (/^[-+]?(?:nan|inf|infinity)$/i.test(bare)) return NOT_FINITE;
  // Anything but digits and punctuation may be part of a secret, so it is not quoted.
  if (/^[-+]?\d[-\d.,:/ ]{1,20}$/.test(bare)) {
    return { problem: `is ambiguous: "${bare}". Print one number, with a point for decimals` };
  }
  if (/^[-+]?\.?\d/.test(bare)) {
    return {
      problem: 'has a suffix, which may change its scale. Set `unit` to it, or in a pattern write it after the group',
    };
  }
  return { problem: 'is not a number' };
}

/** Most values are like 41.5, and are read here in a fraction of Number's time. Up to 15 digits it is as exact. Else -1. */
function shortDecimal(text: string): number {
  if (text.length > 15) return -1;
  let digits = -1;
  let scale = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit >= 0 && digit <= 9) {
      digits = digits < 0 ? digit : digits * 10 + digit;
      scale *= 10;
    } else if (text[at] === '.' && scale === 0) scale = 1;
    else return -1;
  }
  return digits / (scale || 1);
}

function finite(value: number): Reading {
  return Number.isFinite(value) ? value : NOT_FINITE;
}

/** The number in a built-in format's first group: undefined if the line lacks it, null (as in JSON) if unreadable. */
export function numberIn(line: string, field: RegExp): number | null | undefined {
  return toNumber(field.exec(line)?.[1]);
}

export function toNumber(text: string | undefined): number | null | undefined {
  if (text === undefined) return undefined;
  const reading = readNumber(text);
  return typeof reading === 'number' ? reading : null;
}
