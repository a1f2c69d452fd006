const FACTORS = new Map([
  ['', 1],
  ['m', 1e-3],
  ...['k', 'M', 'G', 'T', 'P', 'E'].map((suffix, at): [string, number] => [suffix, 1000 ** (at + 1)]),
  ...['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'].map((suffix, at): [string, number] => [suffix, 1024 ** (at + 1)]),
]);

/** The value of a Kubernetes quantity such as `500m` or `1.5Gi`. */
export function parseQuantity(text: string): number | undefined {
  const [, number, suffix] = /^(\+?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)([A-Za-z]*)$/.exec(text) ?? [];
  const factor = FACTORS.get(suffix ?? '');
  return number === undefined || factor === undefined ? undefined : Number(number) * factor;
}
