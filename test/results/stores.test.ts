import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { PassThrough, Readable } from 'node:stream';
import { S3Client } from '@aws-sdk/client-s3';
import { describe, expect, test, vi } from 'vitest';
import { readHistory } from '../../lib/cli/history.ts';
import { blobIndex } from '../../lib/results/blob-index.ts';
import { folderBlobs } from '../../lib/results/folder-blobs.ts';
import { chainOf } from '../../lib/results/log-parts.ts';
import { runIdFor } from '../../lib/results/run-id.ts';
import { currentSummaries, readRun, rebuildIndex, saveRun } from '../../lib/results/runs.ts';
import { s3Blobs } from '../../lib/results/s3-blobs.ts';
import { openingRecord } from '../../lib/steps/record.ts';
import { folderWith } from '../cli/cli.ts';
import { simulate } from '../sim/harness.ts';

const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');

function inFolder(warnings = []) {
  const blobs = folderBlobs(folderWith());
  return { blobs, index: blobIndex(blobs, { warn: (line) => warnings.push(line) }) };
}

function recordOf(name, day) {
  const startedAt = new Date(Date.UTC(2027, 0, day)).toISOString();
  const header = { name, target: 'local', trigger: 'manual', startedAt, notes: [], checks: [] };
  const score = { unit: '', better: 'higher', per: 'job', samples: [day], median: day, mean: day };
  const cases = [{ case: 'a', series: `${name}/a`, experiment: 'a', params: {}, environment: {}, metrics: { score } }];
  return { ...openingRecord(runIdFor(Date.parse(startedAt), name), header), status: 'succeeded', cases };
}

describe.each([
  ['a folder', inFolder],
  ['S3 and DynamoDB', () => simulate({ pageSize: 2 }).deploy().results],
])('%s', (_, open) => {
  test('creates a key once, and lists, reads and deletes', async () => {
    const { blobs } = open();
    expect(await Promise.all([blobs.create('a/b/1', 'one'), blobs.create('a/b/1', 'two')])).toEqual([true, false]);
    await Promise.all([
      blobs.put('a/b/2', Readable.from([Buffer.from('xy')])),
      blobs.put('a/c d+é', ''),
      blobs.put('ab', ''),
    ]);
    expect(String(await blobs.get('a/b/1'))).toBe('one');
    expect([await blobs.get('a/none'), await blobs.stream('a/none')]).toEqual([undefined, undefined]);
    expect((await blobs.list('a/')).map(({ key, size }) => `${key} ${size}`)).toEqual([
      'a/b/1 3',
      'a/b/2 2',
      'a/c d+é 0',
    ]);
    expect((await blobs.children('a/')).sort()).toEqual(['b', 'c d+é']);
    await blobs.delete(['a/b/1', 'a/b/2', 'a/none']);
    expect(await blobs.children('a/')).toEqual(['c d+é']);
  });

  test("joins parts on both sides of S3's smallest part size", async () => {
    const { blobs } = open();
    const pieces = [6e6, 10, 3e6, 3e6, 5.5e6, 1].map((size, index) => Buffer.alloc(size, index));
    await Promise.all(pieces.map((piece, index) => blobs.put(`p/é ${index}`, piece)));
    await blobs.join('whole', await blobs.list('p/'));
    expect(digest(await blobs.get('whole'))).toBe(digest(Buffer.concat(pieces)));
  });

  test('answers newest first: all runs, by name, and a series before a time', async () => {
    const results = open();
    const records = [1, 2, 3, 4, 5, 6].map((day) => recordOf(day % 3 ? 'x' : 'y', day));
    for (const record of [...records, records[0]]) await saveRun(results, record);
    const days = (rows) => rows.map(({ startedAt }) => new Date(startedAt).getUTCDate());
    expect(days(await results.index.runs({ limit: 5 }))).toEqual([6, 5, 4, 3, 2]);
    expect(days(await results.index.runs({ name: 'x', limit: 9 }))).toEqual([5, 4, 2, 1]);
    const points = await results.index.series({ name: 'x', series: 'x/a', before: records[3].startedAt, limit: 1 });
    expect(points.map(({ metrics }) => metrics.score.samples)).toEqual([[2]]);
  });

  test('rebuilds its index from the records alone', async () => {
    const results = open();
    const record = recordOf('x', 1);
    await results.blobs.put(`runs/${record.id}/run.json`, JSON.stringify(record));
    await results.blobs.put('runs/0-other/run.json', '{}');
    const warn = vi.fn();
    expect(await rebuildIndex(results, { warn })).toBe(1);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('is not the record of a run')]]);
    expect(await results.index.series({ name: 'x', series: 'x/a', limit: 5 })).toMatchObject([{ runId: record.id }]);
  });
});

test('history on a deployment is that of a folder, and reads only what it answers with', async () => {
  const sim = simulate();
  const [deployed, folder] = [sim.deploy().results, inFolder()];
  const records = Array.from({ length: 90 }, (_, day) => recordOf(day % 3 ? 'x' : 'y', day + 1));
  for (const record of records) await Promise.all([saveRun(deployed, record), saveRun(folder, record)]);
  const spies = ['get', 'list', 'children'].map((method) => vi.spyOn(deployed.blobs, method));
  const measured = async (ask) => {
    const before = sim.dynamodb.itemsRead;
    for (const spy of spies) spy.mockClear();
    const answer = await ask();
    const [objects, ...listings] = spies.map(({ mock }) => mock.calls.length);
    return { answer, items: sim.dynamodb.itemsRead - before, objects, listings };
  };

  const recent = await measured(() => readHistory(deployed, 'y', { limit: 3 }));
  expect(recent.answer.series.map((points) => points.map(({ metrics }) => metrics.score.median))).toEqual([
    [88, 85, 82],
  ]);
  expect(recent.answer).toEqual(await readHistory(folder, 'y', { limit: 3 }));
  expect(recent).toMatchObject({ items: 4, objects: 3, listings: [0, 0] });

  const old = await measured(() =>
    deployed.index.series({ name: 'y', series: 'y/a', before: records[12].startedAt, limit: 2 }),
  );
  expect(old.answer.map(({ metrics }) => metrics.score.median)).toEqual([10, 7]);
  expect(old).toMatchObject({ items: 3, objects: 0 });
});

test("a listing counts a running run's trials, and reads nothing of the runs that have ended", async () => {
  const results = simulate().deploy().results;
  const trials = ['a', 'b', 'c'].map((id) => ({ id, status: 'pending' }));
  const running = { ...recordOf('x', 9), status: 'running', trials };
  for (const record of [recordOf('x', 1), recordOf('x', 2), running]) await saveRun(results, record);
  await results.blobs.put(`runs/${running.id}/trials/a/trial.json`, '{"id": "a", "status": "succeeded"}');
  const get = vi.spyOn(results.blobs, 'get');
  const [row] = await currentSummaries(results.blobs, await results.index.runs({ limit: 9 }));
  expect([row.trials, get.mock.calls.length]).toEqual([{ total: 3, succeeded: 1 }, 2]);
});

test("deleting a folder's last file spares a write that is under way there", async () => {
  const { blobs } = inFolder();
  await blobs.put('a/b/old', '');
  const body = new PassThrough();
  const writing = blobs.put('a/b/new', body);
  await vi.waitUntil(() => readdirSync(blobs.locate('a/b')).length === 2);
  await blobs.delete(['a/b/old']);
  body.end('kept');
  await writing;
  expect(String(await blobs.get('a/b/new'))).toBe('kept');
});

test('an empty object is sent with its length', async () => {
  const handle = vi.fn(async () => ({ response: { statusCode: 200, headers: {}, body: Readable.from([]) } }));
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const blobs = s3Blobs(new S3Client({ region: 'us-east-1', credentials, requestHandler: { handle } }), 'bucket');
  await Promise.all([blobs.put('a', ''), blobs.create('b', '')]);
  expect(handle.mock.calls.map(([{ headers }]) => headers['content-length'])).toEqual(['0', '0']);
});

test("a case too large for DynamoDB's item keeps its statistics there", async () => {
  const { results } = simulate().deploy();
  const record = recordOf('x', 1);
  record.cases[0].metrics.score.samples = Array(40_000).fill(Math.PI);
  await saveRun(results, record);
  const [point] = await results.index.series({ name: 'x', series: 'x/a', limit: 1 });
  expect(point.metrics.score).toMatchObject({ median: 1, samples: [] });
});

test('a folder lists a run that was copied in, and names one that it cannot read', async () => {
  const warnings = [];
  const { blobs, index } = inFolder(warnings);
  const record = recordOf('x', 1);
  await blobs.put(`runs/${record.id}/run.json`, `\uFEFF${JSON.stringify(record)}\r\n`);
  await blobs.put('runs/cut/run.json', '{"formatVersion": 1, "id"');
  await blobs.put('runs/newer/run.json', '{"formatVersion": 2}');
  await blobs.put('runs/notes.txt', 'mine');
  expect(await index.runs({ name: 'x', limit: 9 })).toMatchObject([{ id: record.id }]);
  expect(warnings).toHaveLength(2);
  await expect(readRun(blobs, 'newer')).rejects.toThrow('upgrade eksbench');
});

test('a folder refuses a key that leads out of it', async () => {
  await expect(inFolder().blobs.put('runs/../../x', '')).rejects.toThrow('outside');
});

test('log parts that overlap give each byte once', () => {
  const parts = ['0-4', '0-10', '4-7', '10-12', '7-9', '15-20'].map((key) => ({
    key: `p/${key}`,
    size: key.split('-').reduce((a, b) => b - a),
  }));
  expect(chainOf(parts).map(({ key }) => key)).toEqual(['p/0-10', 'p/10-12']);
  expect(chainOf(parts, 9).map(({ key }) => key)).toEqual(['p/0-4', 'p/4-7', 'p/7-9']);
});

test('run ids sort by time, and repeat only for the same time and seed', () => {
  const ids = [0, 35, 36, 999, 1000].map((ms) => runIdFor(Date.UTC(2027, 0, 2) + ms));
  expect(ids.toSorted()).toEqual(ids);
  expect(new Set([runIdFor(0, 'a'), runIdFor(0, 'a'), runIdFor(0, 'b')]).size).toBe(2);
});
