import { isThrottlingError, isTransientError } from '@smithy/core/retry';
import { KubeError } from '../../lib/targets/kubernetes/api.ts';
import { awsError } from './aws/errors.ts';

const THROTTLING = {
  S3: ['SlowDown', 503],
  EC2: ['RequestLimitExceeded', 503],
  'Auto Scaling': ['Throttling', 400],
  EKS: ['TooManyRequestsException', 429],
  Lambda: ['TooManyRequestsException', 429],
};

/** The error that a caller of `service` sees for an injected fault. */
export function injectedError(fault, service) {
  if (fault !== 'error' && fault !== 'throttle') {
    return Object.assign(new Error('socket hang up'), { name: 'TimeoutError', code: 'ECONNRESET' });
  }
  if (service === 'Kubernetes') {
    return fault === 'error'
      ? new KubeError(500, 'etcdserver: request timed out')
      : new KubeError(429, 'Too many requests, please try again later.');
  }
  if (fault === 'error') return awsError('InternalFailure', 'The request processing has failed.', 500);
  const [name, status] = THROTTLING[service] ?? ['ThrottlingException', 400];
  return awsError(name, 'Rate exceeded', status);
}

export const isRetriedBySdk = (error) => isThrottlingError(error) || isTransientError(error);
