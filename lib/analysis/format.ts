/** Four significant digits, or all of a larger whole part. */
export function formatNumber(value: number, digits = 4): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return Number(value.toPrecision(digits)).toExponential();
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  return String(rounded).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

export function formatValue(value: number, unit: string, digits?: number): string {
  return `${formatNumber(value, digits)}${unit && unit !== '%' ? ' ' : ''}${unit}`;
}

export function formatPercent(share: number): string {
  return `${Number((share * 100).toFixed(1))}%`;
}

/** A ratio as a change: 0.85 is -15%. */
export function formatChange(ratio: number): string {
  return `${ratio >= 1.0005 ? '+' : ''}${formatPercent(ratio - 1)}`;
}
