import { S3Client } from '@aws-sdk/client-s3';
import type { Blobs } from '../results/blobs.ts';
import { asPrefix, parseS3Url, s3Blobs } from '../results/s3-blobs.ts';
import type { AwsClients } from '../runtime/aws.ts';
import { InputError } from '../runtime/errors.ts';

export function blobsAtUrl(aws: AwsClients, url: string): Blobs {
  const place = parseS3Url(url);
  if (!place) throw new InputError(`--results ${url}: write it as s3://bucket/prefix`);
  return s3Blobs(aws(S3Client), place.bucket, asPrefix(place.key));
}
