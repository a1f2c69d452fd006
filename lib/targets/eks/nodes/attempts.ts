import type { Attempt } from './pool-notes.ts';

/** After every zone has failed. Each try leaves a node group to delete, and a cluster holds only 30. */
const PAUSE_MS = 120_000;

const OVER_QUOTA = /VcpuLimitExceeded|more vCPU capacity|InstanceLimitExceeded|Max ?Spot ?Instance ?Count/i;

/** Auto Scaling passes on EC2's message without its code, so these are parts of both. */
const SHORTAGES = [
  /Insufficient\w*Capacity|do not have sufficient|insufficient capacity/i,
  /UnfulfillableCapacity|no Spot capacity|capacity-not-available|SpotMaxPriceTooLow/i,
  OVER_QUOTA,
  /ReservationCapacityExceeded|reservation.* (capacity|not .*active)/i,
  /not supported in your requested Availability Zone|InsufficientFreeAddresses|free (IP )?addresses/i,
  /Server\.InternalError|an internal error|RequestLimitExceeded|Request limit exceeded/i,
  // AWS holds back an account's first launches in a region, usually for minutes.
  /PendingVerification|is being (validated|verified)/i,
];

/** Whether another zone, or a later try, could do better. */
export const isShortage = (message: string): boolean => SHORTAGES.some((pattern) => pattern.test(message));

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
  const { number, zone, since, patient, failures } = attempt;
  const deadline = since + waitSeconds * 1000;
  const failed = { [zone]: failure.message };
  const next = { number: number + 1, zone, since, patient, notBefore: now, failures: { ...failures, ...failed } };
  if (!failure.shortage) return { ...next, failures: failed, end: 'refused' };
  // The partial fleet of the last zone may be what filled the quota, so this zone has not had a fair try.
  if (number > 0 && !patient && OVER_QUOTA.test(failure.message)) return { ...next, patient: true };
  if (now >= deadline) return { ...next, end: 'no-capacity' };
  const following = zones[zones.indexOf(zone) + 1];
  if (following) return { ...next, zone: following };
  return { ...next, zone: zones[0] ?? zone, notBefore: Math.min(now + PAUSE_MS, deadline) };
}

export const failuresOf = ({ failures }: Attempt): string =>
  Object.entries(failures)
    .map(([zone, message]) => `${zone}: ${message}`)
    .join('; ');
