import { expect, test } from 'vitest';
import { followExecution } from '../../lib/cli/deployed.ts';
import { Progress } from '../../lib/cli/progress.ts';
import { runRef } from '../../lib/steps/run.ts';
import { simulate } from '../sim/harness.ts';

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
