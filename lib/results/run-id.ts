import { createHash, randomUUID } from 'node:crypto';

export const RUN_ID = /^\d{8}-\d{6}-[0-9a-z]{10}$/;

/** `20270102-124426-0ak3j9x1fq`: ids sort by time, to the millisecond. The same time and seed give the same id. */
export function runIdFor(epochMs: number, seed: string = randomUUID()): string {
  const time = new Date(epochMs);
  const second = time.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  const millisecond = time.getUTCMilliseconds().toString(36).padStart(2, '0');
  const unique = createHash('sha256').update(seed).digest().readUIntBE(0, 5).toString(36).padStart(8, '0');
  return `${second}-${millisecond}${unique}`;
}
