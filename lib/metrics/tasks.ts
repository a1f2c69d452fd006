import { max, min, quantile } from 'd3-array';
import type { MetricKind, Outcome } from './parsers/parser.ts';

/** Epoch milliseconds. */
export interface TaskTimes {
  createdAt: number;
  startedAt: number;
  endedAt: number;
}

/** What a job with `tasks` reports without being asked. */
export const TASK_METRICS = {
  tasks_per_sec: { unit: 'tasks/s', better: 'higher' },
  start_latency_p50: { unit: 's', better: 'lower' },
  start_latency_p90: { unit: 's', better: 'lower' },
  start_latency_p99: { unit: 's', better: 'lower' },
} satisfies Record<string, MetricKind>;

export function measureTasks(tasks: TaskTimes[]): Outcome {
  const seconds = ((max(tasks, (task) => task.endedAt) ?? 0) - (min(tasks, (task) => task.startedAt) ?? 0)) / 1000;
  // Kubernetes cuts times to whole seconds, so a span of one second may have lasted two, or no time at all.
  const whole = tasks.every(({ startedAt, endedAt }) => startedAt % 1000 === 0 && endedAt % 1000 === 0);
  if (seconds <= (whole ? 1 : 0))
    return {
      problem: 'they began and ended within a tick of the clock, so there is no rate. Run more, or longer ones',
    };
  // Two clocks give these times, so a quick start can seem to come before the creation.
  const latencies = tasks.map((task) => Math.max(0, task.startedAt - task.createdAt) / 1000);
  return {
    values: {
      tasks_per_sec: tasks.length / seconds,
      start_latency_p50: quantile(latencies, 0.5),
      start_latency_p90: quantile(latencies, 0.9),
      start_latency_p99: quantile(latencies, 0.99),
    },
  };
}
