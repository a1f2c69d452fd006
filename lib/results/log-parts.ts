import { group } from 'd3-array';
import type { BlobEntry, Blobs } from './blobs.ts';
import { stateKey, trialKey } from './layout.ts';

export const PARTS = 'parts/';

export const logKey = (runId: string, trialId: string, replica: string): string =>
  trialKey(runId, trialId, `logs/${replica}.log`);

/** S3 cannot append, so a running replica's log is kept as parts, each named by the bytes that it covers. */
export const partKey = (runId: string, trialId: string, replica: string, start: number, size: number): string =>
  stateKey(runId, `${PARTS}${trialId}/${replica}/${start}-${start + size}`);

/**
 * A poller that died or ran twice leaves parts that overlap. This gives parts that follow each other from byte 0:
 * up to `size` exactly if they can, else as far as they reach.
 */
export function chainOf(parts: BlobEntry[], size?: number): BlobEntry[] {
  const startOf = ({ key }: BlobEntry): number => Number.parseInt(key.slice(key.lastIndexOf('/') + 1), 10);
  const endingAt = new Map<number, BlobEntry>();
  let furthest = 0;
  for (const part of parts.toSorted((a, b) => startOf(a) - startOf(b))) {
    const end = startOf(part) + part.size;
    if (part.size === 0 || (startOf(part) > 0 && !endingAt.has(startOf(part)))) continue;
    endingAt.set(end, part);
    furthest = Math.max(furthest, end);
  }
  const chain: BlobEntry[] = [];
  const last = size !== undefined && endingAt.has(size) ? size : furthest;
  for (let part = endingAt.get(last); part; part = endingAt.get(startOf(part))) chain.push(part);
  return chain.reverse();
}

/** Every stored part of a trial, by replica. */
export async function listParts(blobs: Blobs, runId: string, trialId: string): Promise<Map<string, BlobEntry[]>> {
  const prefix = stateKey(runId, `${PARTS}${trialId}/`);
  return group(await blobs.list(prefix), ({ key }) => key.slice(prefix.length, key.lastIndexOf('/')));
}
