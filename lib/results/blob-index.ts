import { seriesPoints } from '../analysis/series.ts';
import { sha256Of } from '../runtime/hash.ts';
import type { Log } from '../runtime/world.ts';
import type { Blobs } from './blobs.ts';
import { RUNS } from './layout.ts';
import type { RunSummary, SeriesPoint } from './record.ts';
import type { RunIndex } from './results.ts';
import { readRunOrWarn } from './runs.ts';
import { summaryOf } from './summary.ts';

/** An empty `index/<run id>.<hash of its name>` spares reading the records of other names. */
const MARKERS = 'index/';
const BATCH = 32;

interface Entry {
  summary: RunSummary;
  points: Map<string, SeriesPoint>;
}

const hashOf = (name: string): string => sha256Of(name).slice(0, 16);

/**
 * The index of a folder or an S3 prefix. Answers come from the records themselves, so runs can be copied in or deleted.
 * It remembers what it has read until the next `put`.
 */
export function blobIndex(blobs: Blobs, log: Log): RunIndex {
  const entries = new Map<string, Promise<Entry | undefined>>();
  const listings = new Map<string | undefined, Promise<string[]>>();

  function remember<Key, Value>(cache: Map<Key, Value>, key: Key, make: (key: Key) => Value): Value {
    if (!cache.has(key)) cache.set(key, make(key));
    return cache.get(key) as Value;
  }

  async function listIds(name: string | undefined): Promise<string[]> {
    const [ids, markers] = await Promise.all([blobs.children(RUNS), name === undefined ? [] : blobs.children(MARKERS)]);
    const ours = `.${hashOf(name ?? '')}`;
    const others = new Set(markers.filter((file) => !file.endsWith(ours)).map((file) => file.slice(0, -ours.length)));
    return ids
      .filter((id) => !others.has(id) && !id.startsWith('.'))
      .sort()
      .reverse();
  }

  async function readEntry(id: string): Promise<Entry | undefined> {
    const record = await readRunOrWarn(blobs, id, log);
    if (!record) return undefined;
    return { summary: summaryOf(record), points: new Map(seriesPoints(record).map((point) => [point.series, point])) };
  }

  async function newest<Row>(
    name: string | undefined,
    limit: number,
    pick: (entry: Entry) => Row | undefined,
  ): Promise<Row[]> {
    const ids = await remember(listings, name, listIds);
    const rows: Row[] = [];
    for (let start = 0; start < ids.length && rows.length < limit; start += BATCH) {
      const batch = await Promise.all(ids.slice(start, start + BATCH).map((id) => remember(entries, id, readEntry)));
      for (const entry of batch) {
        const row = entry && (name === undefined || entry.summary.name === name) ? pick(entry) : undefined;
        if (row) rows.push(row);
      }
    }
    return rows.slice(0, limit);
  }

  return {
    async put({ id, name }) {
      await blobs.put(`${MARKERS}${id}.${hashOf(name)}`, '');
      entries.delete(id);
      listings.clear();
    },
    runs: ({ name, limit }) => newest(name, limit, ({ summary }) => summary),
    series: ({ name, series, before, limit }) =>
      newest(name, limit, ({ summary, points }) =>
        before && summary.startedAt >= before ? undefined : points.get(series),
      ),
  };
}
