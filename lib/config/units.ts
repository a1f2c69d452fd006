const SECONDS: [RegExp, number][] = [
  [/^ms$/, 0.001],
  [/^s(ec(ond)?s?)?$/, 1],
  [/^m(in(ute)?s?)?$/, 60],
  [/^h((ou)?rs?)?$/, 3600],
  [/^d(ays?)?$/, 86_400],
];

/** `90s`, `1h30m`, `2 hours`. A bare number has no unit, and is refused unless it is 0. */
export function parseDuration(text: string): number | undefined {
  const compact = text.toLowerCase().replace(/(?<=[a-z])\s+|\s+(?=[a-z])/g, '');
  if (compact === '0') return 0;
  if (!/^(\d+(\.\d+)?[a-z]+)+$/.test(compact)) return undefined;
  let seconds = 0;
  for (const [, amount, unit = ''] of compact.matchAll(/([\d.]+)([a-z]+)/g)) {
    seconds += Number(amount) * (SECONDS.find(([name]) => name.test(unit))?.[1] ?? Number.NaN);
  }
  return Number.isFinite(seconds) ? seconds : undefined;
}

/** `41.5`, `1e-4`, `9,000.5`, `9_000`. A decimal comma is refused. */
export function parseNumber(text: string): number | undefined {
  if (!/^[-+]?(\d+|[1-9]\d{0,2}([,_]\d{3})+|(?=\.\d))(\.\d*)?(e[-+]?\d+)?$/i.test(text)) return undefined;
  const value = Number(text.replace(/[,_]/g, ''));
  return Number.isFinite(value) ? value : undefined;
}

export const parseDollars = (text: string): number | undefined =>
  parseNumber(text.replace(/^(US)?\$\s*|^USD\s*|\s*(USD|\$)$/gi, ''));

/** `4 GiB`, `4gi` and `4GB` as Kubernetes spells them. A lone `m` stays, since it means thousandths. */
export function spellMemory(text: string): string {
  const [, amount, prefix = '', binary, bytes] = /^([\d.]+)\s*([kmgtp])(i)?(b)?$/i.exec(text) ?? [];
  if (amount === undefined || (prefix === 'm' && !binary && !bytes)) return text;
  return binary ? `${amount}${prefix.toUpperCase()}i` : `${amount}${prefix.toUpperCase().replace('K', 'k')}`;
}
