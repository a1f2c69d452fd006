import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { openResults } from '../../lib/cli/store.ts';
import { saveRun } from '../../lib/results/runs.ts';
import { runOf } from '../analysis/records.ts';

const CLI = join(import.meta.dirname, '../../dist/cli/eksbench.js');
const cwd = mkdtempSync(join(tmpdir(), 'eksbench-commands-'));
const eksbench = (...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: 'utf8' });
const json = (...args) => JSON.parse(eksbench(...args, '--json').stdout);

beforeAll(async () => {
  const results = await openResults({ results: join(cwd, 'results') });
  for (const night of [0, 1, 2, 3]) await saveRun(results, runOf([99, 100, 101], night));
  const expectations = [{ case: 'train', metric: 'speed', rule: 'maxRegression', status: 'failed', detail: 'slow' }];
  await saveRun(results, runOf([79, 80, 81], 4, { expectations }));
});
afterAll(() => rmSync(cwd, { recursive: true }));

it('metrics prints the map of a trial, or the reason why there is none', () => {
  writeFileSync(join(cwd, 'a.log'), 'total images/sec: 12.5');
  expect(json('metrics', 'a.log', '--parser', 'tf-cnn')).toEqual({
    images_per_sec: { value: 12.5, unit: 'images/s', better: 'higher' },
  });
  expect(eksbench('metrics', 'a.log', '--parser', 'nccl', '--json')).toMatchObject({
    status: 1,
    stdout: '{}\n',
    stderr: expect.stringContaining('no log holds'),
  });
  expect(eksbench('metrics', 'missing.log', '--parser', 'nccl').status).toBe(2);
});

it('compare takes the noise from the other runs', () => {
  expect(json('compare', 'night-3', 'latest').rows).toMatchObject([
    { experiment: 'train', metric: 'speed', ratio: 0.8, verdict: 'worse', noise: { runs: 3 } },
  ]);
});

it('accept shows in history and in the report', () => {
  expect(eksbench('accept', 'night-3').status).toBe(2);
  expect(eksbench('accept', 'night-4').status).toBe(0);
  expect(json('history', 'nightly', '--limit', '2').series[0].points).toMatchObject([
    { failed: ['speed'], accepted: true },
    { runId: 'night-3' },
  ]);
  expect(readFileSync(join(cwd, json('report', 'latest').file), 'utf8')).toContain('not met (accepted)');
});

it("export takes its format from the file's name", () => {
  eksbench('export', 'latest', '--out', 'out/junit.xml');
  expect(readFileSync(join(cwd, 'out/junit.xml'), 'utf8')).toContain('tests="6" failures="1"');
});
