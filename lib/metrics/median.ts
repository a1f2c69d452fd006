/**
 * Values for a median, in bounded memory, as JSON. It is exact up to `limit` different values.
 * Past that, values lose their last binary digits until they fit.
 */
export interface Median {
  limit: number;
  droppedBits: number;
  counted: [value: number, count: number][];
  recent: number[];
}

export function startMedian(limit: number): Median {
  return { limit, droppedBits: 0, counted: [], recent: [] };
}

export function addToMedian(median: Median, value: number): void {
  if (median.recent.push(value) >= median.limit) compact(median);
}

export function medianOf(median: Median): number | undefined {
  const sorted = [...tally(median)].sort(([a], [b]) => a - b);
  const total = sorted.reduce((sum, [, count]) => sum + count, 0);
  let seen = 0;
  let lower: number | undefined;
  for (const [value, count] of sorted) {
    seen += count;
    if (seen >= total / 2) lower ??= value;
    if (seen > total / 2) return ((lower ?? value) + value) / 2;
  }
  return undefined;
}

function compact(median: Median): void {
  let counts = tally(median);
  while (counts.size > median.limit) {
    median.droppedBits = Math.max(median.droppedBits + 1, 32);
    counts = tally(median);
  }
  median.counted = [...counts];
  median.recent = [];
}

function tally({ counted, recent, droppedBits }: Median): Map<number, number> {
  const counts = new Map<number, number>();
  const splitter = 2 ** droppedBits + 1;
  const add = (value: number, count: number): void => {
    // Veltkamp's splitting rounds to the remaining bits.
    const scaled = value * splitter;
    const key = droppedBits && Number.isFinite(scaled) ? scaled - (scaled - value) : value;
    counts.set(key, (counts.get(key) ?? 0) + count);
  };
  for (const [value, count] of counted) add(value, count);
  for (const value of recent) add(value, 1);
  return counts;
}
