/** A metric by the user's name for it, which may be `constructor` or `__proto__`. */
export function metricOf<Value>(owner: { metrics: Record<string, Value> }, name: string): Value | undefined {
  return Object.hasOwn(owner.metrics, name) ? owner.metrics[name] : undefined;
}

/** The names of their metrics, in the order in which they first appear. */
export function metricNames(owners: { metrics: Record<string, unknown> }[]): string[] {
  return [...new Set(owners.flatMap((owner) => Object.keys(owner.metrics)))];
}
