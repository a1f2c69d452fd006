import { expect, test } from 'vitest';
import { loadPlan } from '../../lib/plan/load.ts';
import { trialPlans } from '../../lib/steps/run.ts';
import { pendingTrial } from '../../lib/steps/trial-record.ts';

const services = { llm: { image: 'llm', gpus: 4, port: 8000 } };

test.each([
  [
    'the workers, not an evaluator',
    { kind: 'tfjob', roles: { worker: { replicas: 2, gpus: 2 }, evaluator: { gpus: 1 } } },
    4,
  ],
  ['the job, not a service beside it', { gpus: 2, services }, 2],
  ['a service, when its client has none', { gpus: 0, services }, 4],
])("a trial's GPUs are those of %s", async (_, fields, gpus) => {
  const text = JSON.stringify({ name: 'a', target: 'kubernetes', experiments: [{ name: 'a', image: 'a', ...fields }] });
  const plan = await loadPlan(text, { file: 'a.json', trigger: 'manual', readFile: async () => undefined });
  expect(pendingTrial(trialPlans(plan)[0]).gpus).toBe(gpus);
});
