import { expect, test } from 'vitest';
import { sweepDeployment } from '../../lib/steps/sweep.ts';
import { account, awsError, config, duringTrial, experiment, MINUTE } from '../scenarios/eks-runs.ts';

const alarms = (stack) => stack.logs.filter(({ details }) => details?.LeakedRuns).length;

function deny(sim, denied) {
  sim.cloud.fault = ({ operation }) => (operation === denied ? awsError('AccessDeniedException') : undefined);
}

test('a leak alarms at every sweep without another execution, and is closed once its cause is gone', async () => {
  const { sim, stack } = account();
  sim.baseline();
  deny(sim, 'DeleteLaunchTemplate');
  const { id, teardown } = await stack.run(config(experiment('g6.xlarge')));
  expect(teardown.status).toBe('leaked');
  const before = alarms(stack);
  await sim.clock.sleep(61 * MINUTE);
  expect(alarms(stack) - before).toBeGreaterThanOrEqual(12);
  expect([stack.executions().length, sim.sns.messages.length]).toEqual([1, 1]);
  expect(await sweepDeployment(stack.world('sweep'), { dryRun: true })).toEqual([
    { runId: id, state: 'leaked', leftovers: teardown.leftovers },
  ]);

  sim.cloud.fault = () => undefined;
  await sim.clock.sleep(20 * MINUTE);
  expect([stack.record(id).teardown.status, sim.leftovers(), sim.sns.messages.length]).toEqual(['clean', [], 2]);
  expect(sim.s3.keys(stack.deployment.bucket, 'active/')).toEqual([]);
});

test('a warm cluster that cannot be deleted alarms, and one that can does not', async () => {
  for (const denied of ['DeleteCluster', 'nothing']) {
    const { sim, stack } = account();
    deny(sim, denied);
    await stack.run(config(experiment('g6.xlarge'), { cluster: { keepWarm: '30m' } }));
    await sim.clock.sleep(100 * MINUTE);
    expect([denied, alarms(stack) > 0]).toEqual([denied, denied === 'DeleteCluster']);
  }
});

test('the sweep stops a run at its cap when no step can', async () => {
  const { sim, stack } = account();
  duringTrial(sim, () => {
    sim.cloud.fault = ({ operation, input }) =>
      operation === 'Invoke' && /poll-status|release-nodes/.test(input.FunctionName)
        ? awsError('TooManyRequestsException')
        : undefined;
    for (const invocation of [...sim.lambda.running]) invocation.die();
  });
  const record = await stack.run(
    config(experiment('p5.48xlarge', { command: 'sleep 9000' }), { limits: { maxCost: 40 } }),
  );
  expect(record.reason).toMatch(/stopped to stay within limits.maxCost/);
  const { items, gpuNodeSeconds } = sim.compute.bill();
  const usdPerSecond = items.find(({ gpu }) => gpu).usd / gpuNodeSeconds;
  expect(gpuNodeSeconds).toBeLessThan(40 / usdPerSecond + 10 * 60);
});

test('the sweep leaves alone a run so new that Step Functions does not show it yet', async () => {
  const { sim, stack } = account();
  sim.cloud.fault = ({ operation }) =>
    operation === 'DescribeExecution' ? awsError('ExecutionDoesNotExist') : undefined;
  stack.drop('config.yaml', config(experiment('g6.xlarge')));
  await sim.clock.sleep(20_000);
  expect(await sweepDeployment(stack.world('sweep'), {})).toMatchObject([{ state: 'running' }]);
});

test('a trial that ended keeps its number when its launch was half recorded and its copy failed', async () => {
  const { sim, stack } = account();
  sim.cloud.fault = ({ operation, input, caller }) =>
    operation === 'PutObject' && input.Key.endsWith('/trial.json') && /launch-job|copy-results/.test(caller.name)
      ? awsError('AccessDenied')
      : undefined;
  const record = await stack.run(config(experiment('g6.xlarge')));
  expect(record.trials).toMatchObject([{ status: 'succeeded', metrics: { score: { value: 41.5 } } }]);
});
