import { SFNClient, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { expect, test } from 'vitest';
import { followExecution, startOnStack } from '../../lib/cli/deployed.ts';
import { Progress } from '../../lib/cli/progress.ts';
import { runIdFor } from '../../lib/results/run-id.ts';
import { diskProject } from '../../lib/source/disk-project.ts';
import { runRef } from '../../lib/steps/run.ts';
import { stopRun } from '../../lib/steps/stop.ts';
import { folderWith } from '../cli/cli.ts';
import { config, experiment } from '../scenarios/configs.ts';
import { simulate } from '../sim/harness.ts';

const MINUTE = 60_000;
const halfway = config({ experiments: [experiment(), experiment({ name: 'long', command: 'echo hi; sleep 1500' })] });

async function inMidTrial() {
  const sim = simulate();
  const stack = sim.deploy();
  stack.drop('config.yaml', halfway);
  const long = () => stack.runIds().find((id) => stack.file(id, 'trials/long-r0/trial.json'));
  while (!long()) await sim.clock.sleep(MINUTE);
  await sim.clock.sleep(2 * MINUTE);
  return { sim, stack, runId: long(), world: stack.world('user') };
}

function expectCancelledAndClosed({ sim, stack, runId }) {
  expect(stack.record(runId)).toMatchObject({ status: 'cancelled', teardown: { status: 'clean' } });
  expect(stack.record(runId).trials.map(({ status }) => status)).toEqual(['succeeded', 'cancelled']);
  expect(stack.file(runId, 'trials/long-r0/logs/worker-0.log')).toBe('hi\n');
  expect([sim.leftovers(), sim.s3.keys(stack.deployment.bucket, 'active/')]).toEqual([[], []]);
  expect(sim.s3.text(stack.deployment.bucket, 'leases/slots/0')).toBe('{"runId":null}');
  expect(sim.sns.messages).toHaveLength(1);
}

test('the fence alone cancels a live run, and a later sweep closes it', async () => {
  const scene = await inMidTrial();
  await stopRun(runRef(scene.world, scene.runId), 'cancelled', 'asked');
  await scene.sim.clock.sleep(40 * MINUTE);
  expect(scene.stack.executions()).toMatchObject([{ status: 'FAILED', error: 'RunCancelled', cause: 'asked' }]);
  expectCancelledAndClosed(scene);
});

test('the sweep finds an aborted run whose end event was lost', async () => {
  const scene = await inMidTrial();
  for (const remove of scene.stack.removeRules) remove();
  await scene.world
    .aws(SFNClient)
    .send(new StopExecutionCommand({ executionArn: scene.stack.executions()[0].executionArn }));
  await scene.sim.clock.sleep(60 * MINUTE);
  expectCancelledAndClosed(scene);
});

test('a run that is aborted before its first step, with its end event lost, still gets a record', async () => {
  const sim = simulate();
  const stack = sim.deploy();
  sim.events.deliveries = ({ source }) => (source === 'aws.states' ? 0 : 1);
  sim.machines.onStart = (execution) => execution.name.includes('recover') || execution.end('ABORTED');
  stack.drop('nightly.yaml', config());
  await sim.clock.sleep(10 * MINUTE);
  expect(stack.records()).toMatchObject([{ name: 'nightly', trigger: 'drop', status: 'cancelled' }]);
});

test("the CLI's upload starts one run, with a source and a manifest from outside the config's folder", async () => {
  const sim = simulate();
  const stack = sim.deploy();
  const pod = {
    restartPolicy: 'Never',
    containers: [{ name: 'a', image: 'busybox', command: ['sh', '-c', 'echo score 5'] }],
  };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'own' }, spec: { template: { spec: pod } } };
  const own = { name: 'own', manifest: '../job.json', metrics: experiment().metrics };
  const folder = folderWith({
    'bench/c.json': JSON.stringify(config({ source: '../src', experiments: [own] })),
    'job.json': JSON.stringify(job),
    'src/train.py': '',
  });
  const world = stack.world('user');
  const request = { runId: runIdFor(sim.clock.now()), config: `${folder}/bench/c.json`, trigger: 'manual' };
  await startOnStack(world, stack.deployment, request, diskProject(request.config));
  const progress = new Progress(runRef(world, request.runId));
  const lines = new Set();
  progress.say = (line) => lines.add(line);
  await followExecution(runRef(world, request.runId), stack.deployment, progress);
  expect(stack.records()).toMatchObject([{ status: 'succeeded', trigger: 'manual', teardown: { status: 'clean' } }]);
  expect([...lines].join('\n')).toMatch(
    /create-cluster done in \d+m.*\[1\/1\] own-r0 succeeded.*score 5.*teardown done/s,
  );
});

test.each([{ source: '../runs' }, { experiments: [{ name: 'a', manifest: 'a/../../leases/slots/0' }] }])(
  'a dropped config cannot reach outside the drop zone: %j',
  async (fields) => {
    const sim = simulate();
    const record = await sim.deploy().run(config(fields));
    expect(record).toMatchObject({ refused: true, reason: expect.stringContaining('out of the drop zone') });
    expect(sim.clusters.size).toBe(0);
  },
);
