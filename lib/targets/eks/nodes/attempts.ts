import type { Attempt } from './pool-notes.ts';

/** After every zone has failed. Each try leaves a node group to delete, and a cluster holds only 30. */
const PAUSE_MS = 120_000;

/** Auto Scaling passes on EC2's message without its code, so these are parts of both. */
const SHORTAGES = [
  /Insufficient\w*Capacity|do not have sufficient|insufficient capacity/i,
  /UnfulfillableCapacity|no Spot capacity|capacity-not-available|SpotMaxPriceTooLow/i,
  /VcpuLimitExceeded|more vCPU capacity|InstanceLimitExceeded|MaxSpotInstanceCountExceeded|Max spot instance count/i,
  /ReservationCapacityExceeded|reservation.* (capacity|not .*active)/i,
  /not supported in your requested Availability Zone|InsufficientFreeAddresses|free (IP )?addresses/i,
  /InternalError|internal error|RequestLimitExceeded|Request limit exceeded/i,
];

/** Whether another zone, or a later try, could do better. */
export const isShortage = (message: string): boolean => SHORTAGES.some((pattern) => pattern.test(message));

export const zoneOf = (zones: string[], attempt: number): string => zones[attempt % zones.length] ?? '';

export interface Failure {
  message: string;
  shortage: boolean;
}

/** What follows an attempt that failed. */
export function nextAttempt(
  attempt: Attempt,
  failure: Failure,
  { zones, waitSeconds, now }: { zones: string[]; waitSeconds: number; now: number },
): Attempt {
  const number = attempt.number + 1;
  const deadline = attempt.since + waitSeconds * 1000;
  const failed = { [zoneOf(zones, attempt.number)]: failure.message };
  const next = { number, since: attempt.since, notBefore: now, failures: { ...attempt.failures, ...failed } };
  if (!failure.shortage) return { ...next, failures: failed, end: 'refused' };
  if (now >= deadline) return { ...next, end: 'no-capacity' };
  return number % zones.length === 0 ? { ...next, notBefore: Math.min(now + PAUSE_MS, deadline) } : next;
}

export const failuresOf = ({ failures }: Attempt): string =>
  Object.entries(failures)
    .map(([zone, message]) => `${zone}: ${message}`)
    .join('; ');
