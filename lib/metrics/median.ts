import { sum } from 'd3-array';

/**
 * Values for a median, in bounded memory, as JSON. It is exact up to `limit` different values.
 * Past that, values lose their last binary digits until they fit.
 */
export interface Median extends Tally {
  limit: number;
  droppedBits: number;
  /** Values that are not yet in the tally. */
  batch: number[];
}

/** The different values in rising order, and how often each came. A Map is no JSON, and takes twice the memory. */
interface Tally {
  values: number[];
  counts: number[];
}

const FIRST_DROPPED_BITS = 32;
const LEAST_BATCH = 256;

export function startMedian(limit: number): Median {
  return { limit, droppedBits: 0, values: [], counts: [], batch: [] };
}

export function addToMedian(median: Median, value: number): void {
  // A batch as long as the tally makes a merge cost little for each value.
  if (median.batch.push(value) < Math.max(LEAST_BATCH, median.values.length)) return;
  Object.assign(median, merged(median), { batch: [] });
  while (median.values.length > median.limit) {
    median.droppedBits = Math.max(median.droppedBits + 1, FIRST_DROPPED_BITS);
    Object.assign(median, merged(median));
  }
}

export function medianOf(median: Median): number | undefined {
  const { values, counts } = merged(median);
  const total = sum(counts);
  let seen = 0;
  let lower: number | undefined;
  for (const [index, value] of values.entries()) {
    seen += counts[index] as number;
    if (seen >= total / 2) lower ??= value;
    if (seen > total / 2) return ((lower ?? value) + value) / 2;
  }
  return undefined;
}

function merged({ values, counts, batch, droppedBits }: Median): Tally {
  const tally: Tally = { values: [], counts: [] };
  const append = (exact: number, times: number): void => {
    const value = droppedBits ? rounded(exact, droppedBits) : exact;
    const last = tally.values.length - 1;
    if (last >= 0 && tally.values[last] === value) tally.counts[last] = (tally.counts[last] as number) + times;
    else {
      tally.values.push(value);
      tally.counts.push(times);
    }
  };
  const sorted = new Float64Array(batch).sort();
  let next = 0;
  values.forEach((value, index) => {
    while (next < sorted.length && (sorted[next] as number) < value) append(sorted[next++] as number, 1);
    append(value, counts[index] as number);
  });
  for (const value of sorted.subarray(next)) append(value, 1);
  return tally;
}

/** Veltkamp's splitting rounds to the remaining bits. */
function rounded(value: number, droppedBits: number): number {
  const scaled = value * (2 ** droppedBits + 1);
  return Number.isFinite(scaled) ? scaled - (scaled - value) : value;
}
