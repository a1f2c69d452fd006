import { withoutScope } from '../metrics/scope.ts';
import type { MetricSummary, TrialRecord } from '../results/record.ts';

export type Size = Pick<TrialRecord, 'nodeCount' | 'replicas' | 'gpus'>;

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600 };
const RATE_UNIT = /^(.+?) ?(?:\/| per ) ?(s|sec|second|min|minute|h|hr|hour)$/i;
const RATE_NAME = /^(?:.*_)?([a-z]+)_per_(s|sec|second|min|minute|hour)(?:_|$)/i;
const PER_SOMETHING_ELSE = /(?:\/ ?|(?:^|[ _])per[ _])(?!(?:s|sec|second|min|minute|h|hr|hour)s?(?![a-z]))[a-z]/i;
const BYTES: Record<string, number> = {
  B: 1,
  kB: 1e3,
  KB: 1e3,
  MB: 1e6,
  GB: 1e9,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
};
const ABBREVIATIONS: Record<string, string> = {
  IOPS: 'operations/s',
  QPS: 'queries/s',
  RPS: 'requests/s',
  FPS: 'frames/s',
};

/** A rate per user or per node says nothing of the job's, unless `per` tells what it covers. */
function coversUnknownPart(name: string, { unit, per }: MetricSummary): boolean {
  // A slash in a name is as a rule a namespace, as in train/speed.
  return per === 'job' && [name.replaceAll('/', '_'), unit].some((text) => PER_SOMETHING_ELSE.test(withoutScope(text)));
}

/** What a metric counts and in how many seconds, if its unit says so, or its name where it has no unit. */
function rateOf(name: string, metric: MetricSummary): { work: string; seconds: number } | undefined {
  const unit = withoutScope(metric.unit);
  const [, work, time] =
    (unit ? RATE_UNIT.exec(ABBREVIATIONS[unit.toUpperCase()] ?? unit) : RATE_NAME.exec(withoutScope(name))) ?? [];
  if (!work || !time || metric.better === 'lower' || coversUnknownPart(name, metric)) return undefined;
  // A step does more work as the batch grows, so its price and its scaling would mislead.
  if (/^(?:steps?|it|iters?|iterations?)$/i.test(work)) return undefined;
  return { work: work === 'tok' ? 'tokens' : work, seconds: SECONDS[time.charAt(0).toLowerCase()] ?? 1 };
}

/** Whether more hardware should give more of it. */
export function isThroughput(name: string, metric: MetricSummary): boolean {
  const namedSo = metric.better === 'higher' && !metric.unit && /throughput/i.test(name);
  return namedSo ? !coversUnknownPart(name, metric) : rateOf(name, metric) !== undefined;
}

/** How many times the job as a whole has this value. Without GPUs, each replica is one device. */
export function multiplier({ per }: MetricSummary, { gpus, replicas }: Size): number {
  return per === 'job' ? 1 : per === 'gpu' ? gpus || replicas : replicas;
}

export function costPerUnit(
  name: string,
  metric: MetricSummary,
  size: Size,
  usdPerHour: number,
): MetricSummary['costPerUnit'] {
  const rate = rateOf(name, metric);
  // Bus bandwidth describes a link, and is no work done.
  if (!rate || name.startsWith('busbw_') || (metric.per === 'gpu' && size.gpus === 0)) return undefined;
  const perHour = (metric.median * multiplier(metric, size) * 3600) / rate.seconds;
  if (!(perHour > 0 && usdPerHour > 0)) return undefined;
  const bytes = Object.hasOwn(BYTES, rate.work) ? BYTES[rate.work] : undefined;
  if (bytes) return { usd: (usdPerHour / (perHour * bytes)) * 1e12, per: 'TB' };
  return { usd: (usdPerHour / perHour) * 1e6, per: `million ${rate.work}` };
}
