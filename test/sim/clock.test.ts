import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGunzip, createGzip } from 'node:zlib';
import { expect, test } from 'vitest';
import { VirtualClock } from './clock.ts';

test('timers fire by time, then in the order that they were set', async () => {
  const clock = new VirtualClock(0);
  const seen = [];
  for (const [name, ms] of Object.entries({ late: 20, first: 10, second: 10 })) {
    clock.after(ms, () => seen.push(`${name}@${clock.now()}`));
  }
  clock.after(15, () => seen.push('cancelled'))();
  await clock.sleep(30);
  expect(seen).toEqual(['first@10', 'second@10', 'late@20']);
});

test('only a pending sleep makes time pass', async () => {
  const clock = new VirtualClock(0);
  const again = () => clock.after(1000, again);
  again();
  const abort = new AbortController();
  const sleeping = clock.sleep(60_000, abort.signal);
  clock.after(2500, () => abort.abort());
  await Promise.all([sleeping, clock.quiet()]);
  expect(clock.now()).toBe(2500);
});

test('a killed process never wakes', async () => {
  const clock = new VirtualClock(0);
  const life = clock.forProcess();
  let woke = false;
  life.sleep(10).then(() => (woke = true));
  life.kill();
  await clock.sleep(100);
  expect(woke).toBe(false);
});

test('zlib and files take no simulated time', async () => {
  const clock = new VirtualClock(0);
  clock.sleep(1000);
  const bytes = Buffer.alloc(3_000_000, 'eksbench');
  const back = await buffer(Readable.from([bytes]).pipe(createGzip()).pipe(createGunzip()));
  await rm(await mkdtemp(join(tmpdir(), 'clock-')), { recursive: true });
  expect([back.equals(bytes), clock.now()]).toEqual([true, 0]);
});
