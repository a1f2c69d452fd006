import { seriesPoints } from '../../lib/analysis/series.ts';
import { summarizeCases } from '../../lib/analysis/summary.ts';

export const rate = (value, more = {}) => ({ value, unit: 'tok/s', better: 'higher', ...more });

export function trial(more = {}) {
  const { experiment = 'train', params = {}, repeat = 0 } = more;
  const id = [experiment, ...Object.values(params)].join('-');
  return {
    ...{ id: `${id}-r${repeat}`, case: id, experiment, params, repeat, warmup: false, kind: 'job', pool: 'main' },
    ...{ instanceType: null, nodeCount: 1, replicas: 1, gpus: 0, status: 'succeeded', reason: null, metrics: {} },
    ...{ startedAt: '2027-01-01T03:00:01.000Z', endedAt: '2027-01-01T03:00:03.000Z' },
    ...more,
  };
}

/** The run of night `night`. */
export function run(trials, night = 0, more = {}) {
  const start = Date.UTC(2027, 0, 1 + night, 3);
  const record = {
    ...{
      formatVersion: 1,
      id: `night-${night}`,
      name: 'nightly',
      target: 'eks',
      trigger: 'schedule',
      status: 'succeeded',
      reason: null,
    },
    ...{ startedAt: new Date(start).toISOString(), endedAt: new Date(start + 4000).toISOString() },
    ...{ params: {}, notes: [], checks: [], phases: [], environment: {}, expectations: [], cost: null },
    ...{ trials, teardown: { status: 'clean', leftovers: [] } },
    ...more,
  };
  return { ...record, cases: summarizeCases(record) };
}

/** A run of one case, whose metric `speed` has these samples. */
export function runOf(samples, night = 0, more = {}, kind = {}) {
  return run(
    samples.map((value, repeat) => trial({ repeat, metrics: { speed: rate(value, kind) } })),
    night,
    more,
  );
}

/** From runs given oldest first. */
export function historyOf(runs) {
  const history = {};
  for (const point of runs.toReversed().flatMap(seriesPoints))
    history[point.series] = [...(history[point.series] ?? []), point];
  return history;
}
