import type { Blobs } from './blobs.ts';
import type { RunRecord, RunSummary, SeriesPoint } from './record.ts';

/** Answers questions across runs. It holds nothing that the run records do not. Answers are newest first. */
export interface RunIndex {
  put(record: RunRecord): Promise<void>;
  runs(query: { name?: string; limit: number }): Promise<RunSummary[]>;
  /** A series' points in runs that started before `before`. */
  series(query: { name: string; series: string; before?: string; limit: number }): Promise<SeriesPoint[]>;
}

export interface Results {
  blobs: Blobs;
  index: RunIndex;
}
