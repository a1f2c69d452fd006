import { Stack } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { DEFAULT_STACK } from '../runtime/deployment.ts';
import { EksBench } from './eksbench.ts';
import { readContext } from './settings.ts';

/** The stack of a clone. It names no account or region, so synthesis looks nothing up. */
export function stackFromContext(app: Construct): Stack {
  const { stackName = DEFAULT_STACK, vpcId, subnetIds, bucket, ...props } = readContext(app.node);
  const stack = new Stack(app, stackName, { description: 'eksbench: ML benchmarks on short-lived EKS clusters' });
  new EksBench(stack, 'Bench', {
    ...props,
    vpc: vpcId && subnetIds ? { vpcId, subnetIds } : undefined,
    bucket: bucket ? Bucket.fromBucketName(stack, 'Bucket', bucket) : undefined,
  });
  return stack;
}
