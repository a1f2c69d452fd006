/**
 * Values for a median, in bounded memory, as JSON. It is exact up to `limit` different values.
 * Past that, values lose their last binary digits until they fit.
 */
export interface Median {
  limit: number;
  droppedBits: number;
  distinct: number;
  /** A hash table, at most half full, whose free slots have a count of 0. A Map is no JSON, and is far slower. */
  values: number[];
  counts: number[];
}

const FIRST_SLOTS = 8;
const FIRST_DROPPED_BITS = 32;

export function startMedian(limit: number): Median {
  return { limit, droppedBits: 0, ...emptyTable(FIRST_SLOTS) };
}

export function addToMedian(median: Median, value: number): void {
  count(median, value, 1);
  while (median.distinct > median.limit) {
    median.droppedBits = Math.max(median.droppedBits + 1, FIRST_DROPPED_BITS);
    recount(median, median.counts.length);
  }
  if (median.distinct * 2 > median.counts.length) recount(median, median.counts.length * 2);
}

export function medianOf(median: Median): number | undefined {
  const sorted = entriesOf(median).sort(([a], [b]) => a - b);
  const total = sorted.reduce((sum, [, times]) => sum + times, 0);
  let seen = 0;
  let lower: number | undefined;
  for (const [value, times] of sorted) {
    seen += times;
    if (seen >= total / 2) lower ??= value;
    if (seen > total / 2) return ((lower ?? value) + value) / 2;
  }
  return undefined;
}

function emptyTable(slots: number): Pick<Median, 'distinct' | 'values' | 'counts'> {
  return { distinct: 0, values: new Array(slots).fill(0), counts: new Array(slots).fill(0) };
}

function entriesOf({ values, counts }: Median): [value: number, times: number][] {
  return counts.flatMap((times, slot) => (times ? [[values[slot] as number, times] as [number, number]] : []));
}

function recount(median: Median, slots: number): void {
  const { values, counts } = median;
  Object.assign(median, emptyTable(slots));
  for (const [slot, times] of counts.entries()) if (times) count(median, values[slot] as number, times);
}

function count(median: Median, exact: number, times: number): void {
  const { values, counts, droppedBits } = median;
  const value = droppedBits ? rounded(exact, droppedBits) : exact;
  const last = counts.length - 1;
  let slot = hashOf(value) & last;
  while (counts[slot] && values[slot] !== value) slot = (slot + 1) & last;
  if (!counts[slot]) median.distinct++;
  values[slot] = value;
  counts[slot] = (counts[slot] as number) + times;
}

/** Veltkamp's splitting rounds to the remaining bits. */
function rounded(value: number, droppedBits: number): number {
  const scaled = value * (2 ** droppedBits + 1);
  return Number.isFinite(scaled) ? scaled - (scaled - value) : value;
}

const float = new Float64Array(1);
const halves = new Int32Array(float.buffer);

function hashOf(value: number): number {
  float[0] = value;
  const mixed = Math.imul((halves[0] as number) ^ Math.imul(halves[1] as number, 0x9e3779b1), 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 16), 0xc2b2ae35) >>> 12;
}
