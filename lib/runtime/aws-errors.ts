/** What an AWS error means for the caller. Error codes are classified here and nowhere else. */
export type AwsFault =
  'missing' | 'exists' | 'busy' | 'throttled' | 'denied' | 'precondition' | 'invalid' | 'other' | 'limit';

const FAULTS: [AwsFault, RegExp][] = [
  ['missing', /NotFound|^NoSuch(Key|Version|ResourceException)$|\.Unknown$|DoesNotExist$/],
  // An id that can name nothing, and a deregistered AMI.
  ['missing', /^Invalid\w+I[Dd]\.(Malformed|Unavailable)$/],
  ['exists', /AlreadyExists|\.Duplicate$/],
  ['busy', /InUse|^DependencyViolation$|^ConditionalRequestConflict$/],
  ['throttled', /^Throttl|^TooManyRequests|^RequestLimitExceeded$|^SlowDown$|^ProvisionedThroughputExceeded/],
  // Auto Scaling takes one change to an instance or a group at a time.
  ['throttled', /^ScalingActivityInProgress|^ResourceContention/],
  ['limit', /^ResourceLimitExceeded/],
  ['denied', /^AccessDenied|^UnauthorizedOperation$|^Forbidden$/],
  ['precondition', /^PreconditionFailed$|^ConditionalCheckFailed/],
  ['invalid', /^InvalidParameter|^InvalidRequest|^Validation|^BadRequest/],
];

export function faultOf(error: unknown): AwsFault {
  const code = error instanceof Error ? error.name : '';
  return FAULTS.find(([, pattern]) => pattern.test(code))?.[0] ?? 'other';
}

/** The call's result, or undefined when it fails in one of the expected ways. */
export async function tolerate<Result>(call: Promise<Result>, ...faults: AwsFault[]): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (faults.includes(faultOf(error))) return undefined;
    throw error;
  }
}
