import { sharesWork } from '../jobs/replicas.ts';
import { trialKey } from '../results/layout.ts';
import type { TrialRecord } from '../results/record.ts';
import { pretty } from '../results/runs.ts';
import type { RunRef, TrialPlan } from '../targets/target.ts';

export function pendingTrial({ id, repeat, warmup, pool, case: entry }: TrialPlan): TrialRecord {
  const compute = entry.job.roles.filter(({ name }) => sharesWork(entry.job, name));
  const services = entry.services.map((service) => (service.type === 'container' ? service.gpus : 0));
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  return {
    id,
    case: entry.id,
    experiment: entry.experiment,
    params: entry.params,
    repeat,
    warmup,
    kind: entry.job.kind,
    pool: pool.id,
    instanceType: entry.instanceType ?? null,
    nodeCount: entry.nodeCount,
    replicas: sum(compute.map(({ replicas }) => replicas)),
    // What a per-GPU figure is multiplied by. A client without GPUs measures those of its services.
    gpus: sum(compute.map(({ replicas, gpus }) => replicas * gpus)) || sum(services),
    status: 'pending',
    reason: null,
    startedAt: null,
    endedAt: null,
    metrics: {},
  };
}

export function saveTrial(run: RunRef, trial: TrialRecord): Promise<void> {
  return run.world.results.blobs.put(trialKey(run.id, trial.id, 'trial.json'), pretty(trial));
}

/** By `create`, so that a slow copy of the launch cannot undo a result. */
export async function markRunning(run: RunRef, trial: TrialPlan, launchedAt: number): Promise<void> {
  const record: TrialRecord = {
    ...pendingTrial(trial),
    status: 'running',
    startedAt: new Date(launchedAt).toISOString(),
  };
  await run.world.results.blobs.create(trialKey(run.id, trial.id, 'trial.json'), pretty(record));
}
