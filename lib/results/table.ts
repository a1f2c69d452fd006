import { sha256Of } from '../runtime/hash.ts';

/**
 * The index is one table with no secondary index. Every item's sort key is a run id, so a Query reads newest first,
 * and its `data` attribute is JSON: a RunSummary, or a SeriesPoint.
 */
export const PARTITION_KEY = 'pk';
export const SORT_KEY = 'sk';

export const ALL_RUNS = 'runs';
export const runsNamed = (name: string): string => `name#${name}`;
/** Hashed, since a key holds at most 2,048 bytes and matrix values can be long. */
export const pointsOf = (series: string): string => `series#${sha256Of(series)}`;
