import type { RunRecord, RunSummary } from './record.ts';

export function summaryOf(record: RunRecord): RunSummary {
  const { id, name, target, trigger, status, reason, startedAt, endedAt, trials } = record;
  return {
    ...{ id, name, target, trigger, status, reason, startedAt, endedAt },
    trials: { total: trials.length, succeeded: trials.filter((trial) => trial.status === 'succeeded').length },
    teardown: record.teardown.status,
    usd: record.cost?.usd ?? null,
  };
}
