import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { followExecution } from '../../lib/cli/deployed.ts';
import { Progress } from '../../lib/cli/progress.ts';
import { main } from '../../lib/cli/run.ts';
import { openWorld } from '../../lib/cli/store.ts';
import { runRef } from '../../lib/steps/run.ts';
import { config } from '../scenarios/configs.ts';
import { simulate } from '../sim/harness.ts';
import { folderWith } from './cli.ts';

vi.mock('../../lib/cli/store.ts', { spy: true });

/** `eksbench run --json --results copy` on a simulated deployment. */
function runDeployed(files = {}) {
  const stack = simulate().deploy();
  const folder = folderWith({ ...files, 'c.json': JSON.stringify(config()) });
  vi.mocked(openWorld).mockResolvedValueOnce({ ...stack.world('user'), stack: stack.deployment });
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) {
    const spy = vi.spyOn(process[name], 'write').mockImplementation((text) => {
      output[name] += text;
      return true;
    });
    onTestFinished(() => spy.mockRestore());
  }
  const results = join(folder, 'copy');
  return { stack, output, results, code: main([join(folder, 'c.json')], { trigger: 'manual', json: true, results }) };
}

test('a run on eks is copied to --results', async () => {
  const { code, output, results } = runDeployed();
  expect(await code).toBe(0);
  const { id } = JSON.parse(output.stdout);
  expect(readFileSync(join(results, 'runs', id, 'run.json'), 'utf8')).toBe(output.stdout);
});

test('a copy that fails is exit 1, and the record is still printed', async () => {
  const { code, output } = runDeployed({ 'copy/runs': 'a file' });
  expect([await code, JSON.parse(output.stdout).status]).toEqual([1, 'succeeded']);
  expect(output.stderr).toContain('could not be copied');
});

test('a --results that cannot be a folder is refused before the run starts', async () => {
  const { code, stack } = runDeployed({ copy: 'a file' });
  await expect(code).rejects.toThrow('give a folder');
  expect(stack.runIds()).toEqual([]);
});

test('following a run gives up when the credentials stay expired, and says that the run goes on', async () => {
  const sim = simulate();
  const stack = sim.deploy();
  const world = stack.world('user');
  const get = () => Promise.reject(new Error('The token has expired'));
  const run = runRef({ ...world, results: { blobs: { ...world.results.blobs, get } } }, 'r');
  const progress = Object.assign(new Progress(run), { say: () => {} });
  const since = sim.clock.now();
  await expect(followExecution(run, { ...stack.deployment, name: 'bench' }, progress)).rejects.toThrow(
    'lost sight of run r (The token has expired). It goes on by itself: see `eksbench show r --stack bench`.',
  );
  expect(Math.round((sim.clock.now() - since) / 60_000)).toBe(15);
});
