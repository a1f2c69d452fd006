import { group } from 'd3-array';
import type { CaseSummary, TrialRecord } from '../results/record.ts';
import { metricOf } from './lookup.ts';
import { isThroughput, multiplier, type Size } from './rates.ts';

/** Cases that differ only in how much hardware they have, smallest first. */
export interface Sweep {
  /** The matrix key that varies. */
  key: string;
  axis: 'nodes' | 'GPUs' | 'replicas';
  steps: { summary: CaseSummary; size: Size; count: number }[];
}

export interface ScalingPoint {
  summary: CaseSummary;
  count: number;
  /** For the whole job. */
  total: number;
  efficiency: number;
}

export function findSweeps(cases: CaseSummary[], trials: TrialRecord[]): Sweep[] {
  const sizes = new Map<string, Size>(trials.map((trial) => [trial.case, trial]));
  return [...group(cases, (summary) => summary.experiment).values()].flatMap((siblings) => {
    const candidates = Object.keys(siblings[0]?.params ?? {}).map((key) => {
      const alike = group(siblings, ({ params, instanceType }) =>
        JSON.stringify([instanceType, { ...params, [key]: 0 }]),
      );
      return [...alike.values()].flatMap((members) => toSweep(key, members, sizes) ?? []);
    });
    return candidates.find((sweeps) => sweeps[0]?.axis === 'nodes') ?? candidates.find((sweeps) => sweeps[0]) ?? [];
  });
}

function toSweep(key: string, members: CaseSummary[], sizes: Map<string, Size>): Sweep | undefined {
  const sized = members.flatMap((summary) => {
    const size = sizes.get(summary.case);
    return size ? [{ summary, size }] : [];
  });
  const distinct = (of: (size: Size) => number): number => new Set(sized.map(({ size }) => of(size))).size;
  // Nodes are the measure only while each is used alike: 4 GPUs of one node against 16 of two is four times as much.
  const alike = distinct((size) => (size.gpus || size.replicas) / size.nodeCount) === 1;
  const axes = [
    ...(alike || distinct((size) => size.gpus || size.replicas) === 1 ? [['nodes', 'nodeCount'] as const] : []),
    ['GPUs', 'gpus'] as const,
    ['replicas', 'replicas'] as const,
  ];
  const found = axes.find(
    ([, field]) => distinct((size) => size[field]) === sized.length && sized.every(({ size }) => size[field] > 0),
  );
  if (sized.length < 2 || !found) return undefined;
  const [axis, field] = found;
  return {
    key,
    axis,
    steps: sized.map((step) => ({ ...step, count: step.size[field] })).sort((a, b) => a.count - b.count),
  };
}

/** Efficiency is throughput per unit of hardware, over that of the smallest case that has a result. */
export function scalingCurve({ steps }: Sweep, name: string): ScalingPoint[] {
  const points = steps.flatMap(({ summary, size, count }) => {
    const metric = metricOf(summary, name);
    return metric && isThroughput(name, metric)
      ? [{ summary, count, total: metric.median * multiplier(metric, size) }]
      : [];
  });
  const [base] = points;
  if (!base || points.length < 2 || base.total <= 0) return [];
  return points.map((point) => ({ ...point, efficiency: point.total / point.count / (base.total / base.count) }));
}
