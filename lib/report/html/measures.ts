import { groups } from 'd3-array';
import { metricNames, metricOf } from '../../analysis/lookup.ts';
import type { CaseSummary, MetricSummary, RunRecord } from '../../results/record.ts';
import { paramsLabel, plain, unitOf } from '../text.ts';

/** One metric of one experiment, over its cases. */
export interface Measure {
  title: string;
  name: string;
  /** The unit, and which way is better. */
  note: string;
  cases: { label: string; summary: CaseSummary; metric: MetricSummary }[];
}

export function measuresOf(record: RunRecord): Measure[] {
  return groups(record.cases, (summary) => summary.experiment).flatMap(([experiment, summaries]) =>
    metricNames(summaries).map((name) => {
      const cases = summaries.flatMap((summary) => {
        const metric = metricOf(summary, name);
        return metric ? [{ label: plain(paramsLabel(summary.params)), summary, metric }] : [];
      });
      const { metric } = cases[0] as Measure['cases'][number];
      const note = [unitOf(metric), metric.better && `${metric.better} is better`].filter(Boolean).join(', ');
      return { title: `${experiment}: ${name}`, name, note, cases };
    }),
  );
}

export function sentences(...parts: (string | false)[]): string {
  return parts
    .filter(Boolean)
    .map((part) => `${part}.`)
    .join(' ');
}
