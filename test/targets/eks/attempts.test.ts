import { describe, expect, it } from 'vitest';
import { isShortage, nextAttempt } from '../../../lib/targets/eks/nodes/attempts.ts';

describe("Auto Scaling's messages", () => {
  it.each([
    'We currently do not have sufficient p5.48xlarge capacity in the Availability Zone you requested (us-east-1a).',
    'Could not launch On-Demand Instances. InsufficientInstanceCapacity - Insufficient capacity.',
    'Could not launch Spot Instances. UnfulfillableCapacity - Unable to fulfill capacity due to your request configuration.',
    'Could not launch On-Demand Instances. VcpuLimitExceeded - You have requested more vCPU capacity than your current vCPU limit of 0 allows',
    'Max spot instance count exceeded. Launching EC2 instance failed.',
    'ReservationCapacityExceeded - The requested reservation does not have sufficient compatible and available capacity',
    'Your requested instance type (p4d.24xlarge) is not supported in your requested Availability Zone (us-east-1e).',
    'Your request for accessing resources in this region is being validated. Launching EC2 instance failed.',
  ])('a shortage: %s', (message) => expect(isShortage(message)).toBe(true));

  it.each([
    'Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state',
    'Client.InternalError: Client error on launch',
    "The image id '[ami-1]' does not exist. Launching EC2 instance failed.",
    'You are not authorized to perform this operation.',
  ])('no zone would help: %s', (message) => expect(isShortage(message)).toBe(false));
});

describe('attempts', () => {
  const zones = ['a', 'b'];
  const first = { number: 0, zone: 'a', patient: false, since: 0, notBefore: 0, failures: {} };
  const fail = (attempt, seconds, failure = { message: 'none', shortage: true }) =>
    nextAttempt(attempt, failure, { zones, waitSeconds: 200, now: seconds * 1000 });

  it('go through the zones, pause, and end with a last try when the wait is spent', () => {
    const second = fail(first, 50);
    const third = fail(second, 100);
    expect([second, third].map(({ zone, notBefore }) => [zone, notBefore])).toEqual([
      ['b', 50_000],
      ['a', 200_000],
    ]);
    expect(fail(third, 230)).toMatchObject({ end: 'no-capacity', failures: { a: 'none', b: 'none' } });
  });

  it("try a zone again, once, when the last zone's instances may have filled the quota", () => {
    const overQuota = { message: 'VcpuLimitExceeded', shortage: true };
    const again = fail(fail(first, 10), 20, overQuota);
    expect(again).toMatchObject({ zone: 'b', patient: true });
    expect(fail(again, 90, overQuota).zone).toBe('a');
  });

  it('end at once on a fault of the request, and name only that', () => {
    const { end, failures } = fail(fail(first, 10), 20, { message: 'bad key', shortage: false });
    expect([end, failures]).toEqual(['refused', { b: 'bad key' }]);
  });
});
