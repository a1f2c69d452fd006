import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { ContainerLog } from '../../../lib/targets/kubernetes/container-log.ts';

/** Reads a log at each of the times, in seconds since its container started. Only the last read finds a line. */
async function isFlagged(times, { exitedAt, nodeAccess }) {
  const saved = { startedAt: 0, exit: exitedAt && { at: exitedAt * 1000 } };
  const gaps = [];
  const sink = { write: async () => {}, gap: (why) => gaps.push(why), alive() {}, holdBytes: 0 };
  for (const time of times) {
    const lines = time === times.at(-1) ? [Buffer.from('2027-01-02T00:00:00.000000000Z score 1\n')] : [];
    const api = {
      logs: async () => Readable.from(lines),
      async nodeLog() {
        if (!nodeAccess) throw new KubeError(403, 'forbidden');
        return Readable.from([]);
      },
    };
    const log = new ContainerLog(api, { now: () => time * 1000 }, {}, sink, saved);
    await log.read({ follow: false, previous: false, signal: new AbortController().signal });
  }
  return gaps.length > 0;
}

it.each([
  ['read at once', [1], {}, false],
  ['first read after a minute', [60], {}, true],
  ['first read after a minute, with the node’s files', [60], { nodeAccess: true }, false],
  ['first read long after a short life', [60], { exitedAt: 2 }, false],
  ['watched while it was silent', [1, 11, 21, 31], {}, false],
  ['left alone while it was silent', [1, 31], {}, true],
])('doubts the start of a log only if it may have been rotated unseen: %s', async (_, times, options, flagged) => {
  expect(await isFlagged(times, options)).toBe(flagged);
});
