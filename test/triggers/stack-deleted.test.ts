import { expect, it } from 'vitest';
import { account, CONFIG, scheduled } from './account.ts';

async function busy() {
  const all = account({ pageSize: 2 });
  for (const name of ['a', 'b', 'c']) all.stack.drop(`${name}.yaml`, scheduled('rate(1 day)'));
  all.stack.drop('now.yaml', {
    ...CONFIG,
    experiments: [{ ...CONFIG.experiments[0], command: 'echo up; sleep 1500' }],
  });
  while (all.sim.workloads.started.length === 0) await all.sim.clock.sleep(30_000);
  return all;
}

it('stops the schedules and the runs, and waits until nothing is left', async () => {
  const { sim, stack, schedules } = await busy();
  await stack.destroy();
  expect([schedules(), sim.leftovers()]).toEqual([[], []]);
  expect(stack.executions().filter(({ status }) => status === 'RUNNING')).toEqual([]);
});

it('takes a warm cluster too', async () => {
  const { sim, stack } = account();
  const record = await stack.run({ ...CONFIG, cluster: { ...CONFIG.cluster, keepWarm: '2h' } });
  expect(record.teardown.status).toBe('kept-warm');
  await stack.destroy();
  expect(sim.leftovers()).toEqual([]);
});

it('fails, naming what is left, when something will not go', async () => {
  const { sim, stack } = await busy();
  sim.cloud.fault = ({ operation }) => (operation === 'DeleteCluster' ? 'error' : undefined);
  await expect(stack.destroy()).rejects.toThrow(/left after 45 minutes: .*cluster eksbench-/);
  expect(sim.compute.instances().filter(({ state }) => state === 'running')).toEqual([]);
});

it('still stops the runs when the schedules cannot be listed', async () => {
  const { sim, stack } = await busy();
  sim.cloud.fault = ({ operation }) => (operation === 'ListSchedules' ? 'error' : undefined);
  await expect(stack.destroy()).rejects.toThrow(/1 left after 45 minutes: schedule unknown/);
  expect(sim.leftovers()).toEqual([]);
});

it('touches nothing when the stack is created or updated', async () => {
  const { sim, stack, schedules } = await busy();
  for (const RequestType of ['Create', 'Update']) {
    const answer = await sim.lambda.invoke(stack.functionArn('stack-deleted'), { RequestType, ResourceProperties: {} });
    expect(answer.IsComplete).toBe(true);
  }
  await sim.settle();
  expect([schedules().length, stack.records()[0].status]).toEqual([3, 'succeeded']);
});

it("field failure 6: removes GuardDuty's endpoint and group from the stack's own VPC, and from no other", async () => {
  const { sim, stack } = account();
  const guest = sim.deploy({ name: 'guest' });
  sim.compute.plantGuardDuty(guest.deployment.vpcId);
  sim.baseline();
  sim.compute.plantGuardDuty(stack.deployment.vpcId);
  const planted = sim.leftovers();
  await stack.run(CONFIG);
  expect(sim.leftovers()).toEqual(planted);

  await guest.destroy();
  await stack.destroy({ OwnVpcId: stack.deployment.vpcId });
  expect([sim.leftovers(), sim.missing()]).toEqual([[], []]);
});
