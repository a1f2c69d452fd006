import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { BlockPublicAccess, Bucket, BucketEncryption, type CfnBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { PARTITION_KEY, SORT_KEY } from '../results/table.ts';
import { UPLOADS } from '../runtime/deployment.ts';
import { except } from './exceptions.ts';

const KEEP_OLD = Duration.days(30);
/** Results outlive the stack, but a first deployment that rolls back leaves nothing. */
const removalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

export function resultsBucket(scope: Construct): Bucket {
  const bucket = new Bucket(scope, 'Bucket', {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    encryption: BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    versioned: true,
    removalPolicy,
    lifecycleRules: [
      {
        noncurrentVersionExpiration: KEEP_OLD,
        expiredObjectDeleteMarker: true,
        abortIncompleteMultipartUploadAfter: Duration.days(1),
      },
      { prefix: UPLOADS, expiration: KEEP_OLD },
    ],
  });
  // The bucket stays after the stack, and must stay TLS-only.
  bucket.policy?.applyRemovalPolicy(removalPolicy);
  // `eventBridgeEnabled` on the Bucket would add a custom resource and its Lambda for this one line.
  (bucket.node.defaultChild as CfnBucket).notificationConfiguration = {
    eventBridgeConfiguration: { eventBridgeEnabled: true },
  };
  except(
    bucket,
    'S1',
    'Versioning keeps every change, and access logs would need a second bucket that outlives the stack.',
  );
  return bucket;
}

export function indexTable(scope: Construct): Table {
  return new Table(scope, 'Index', {
    partitionKey: { name: PARTITION_KEY, type: AttributeType.STRING },
    sortKey: { name: SORT_KEY, type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy,
  });
}
