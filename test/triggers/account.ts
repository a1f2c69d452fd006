import { simulate } from '../sim/harness.ts';

export const CONFIG = {
  name: 'hello',
  cluster: { nodes: { instanceType: 'g6.xlarge' } },
  experiments: [{ name: 'speed', image: 'busybox', command: 'sleep 600' }],
};

export const scheduled = (schedule) => ({ ...CONFIG, schedule, limits: { maxCost: 20 } });

/** A deployment in a new simulated account, and what the triggers' tests look at. */
export function account(options) {
  const sim = simulate(options);
  const stack = sim.deploy();
  const { bucket, scheduleGroup } = stack.deployment;
  return {
    sim,
    stack,
    schedules: () => sim.scheduler.schedules(scheduleGroup),
    remove: (path) => sim.s3.delete(bucket, `configs/${path}`),
    /** Keeps S3's events from the trigger, and gives them to the test to deliver. */
    holdEvents() {
      const held = [];
      sim.events.deliveries = (event) => (event.source === 'aws.s3' ? 0 * held.push(event) : 1);
      return held;
    },
    async deliver(name, event) {
      await sim.lambda.invoke(stack.functionArn(name), event);
      await sim.settle();
    },
  };
}
