import { expect } from 'vitest';
import { simulate } from '../sim/harness.ts';
import * as configs from './configs.ts';

export const MINUTE = 60_000;

/** An account with one deployment. */
export function account(options) {
  const sim = simulate(options);
  return { sim, stack: sim.deploy(), aws: sim.compute };
}

export const experiment = (instanceType, { nodes, ...more } = {}) =>
  configs.experiment({ nodes: { instanceType, ...nodes }, ...more });

export const config = (experiments, more) =>
  configs.config({ cluster: {}, experiments: [experiments].flat(), ...more });

export const statuses = (record) => record.trials.map(({ status }) => status);
export const gpus = (sim) => sim.compute.instances().filter(({ gpu }) => gpu);
export const callsOf = (sim, operation) => sim.cloud.calls.filter((call) => call.operation === operation);

export const awsError = (name, message = name) => Object.assign(new Error(message), { name, $metadata: {} });

/** Calls `action(pod)` some seconds after the nth workload container starts. */
export function duringTrial(sim, action, { nth = 1, seconds = 20 } = {}) {
  let seen = 0;
  sim.workloads.script((pod) => {
    if (pod.metadata.labels?.['eksbench.dev/trial'] && ++seen === nth)
      sim.clock.after(seconds * 1000, () => action(pod));
  });
}

/** Runs a config that must succeed with every check made, and leave nothing. */
export async function succeed({ sim, stack }, wanted) {
  sim.baseline();
  const record = await stack.run(wanted);
  expect([record.status, record.reason]).toEqual(['succeeded', null]);
  expect(record.checks.filter(({ status }) => status !== 'passed')).toEqual([]);
  expectClean(sim, record);
  return record;
}

export function expectClean(sim, record) {
  expect(record.teardown).toEqual({ status: 'clean', leftovers: [] });
  expect(sim.leftovers()).toEqual([]);
  expect(sim.missing()).toEqual([]);
}
