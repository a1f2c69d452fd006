import { S3Client } from '@aws-sdk/client-s3';
import type { Blobs } from '../results/blobs.ts';
import { asPrefix, parseS3Url, s3Blobs } from '../results/s3-blobs.ts';
import type { AwsClients } from '../runtime/aws.ts';
import { InputError } from '../runtime/errors.ts';

export async function blobsAtUrl(aws: AwsClients, url: string): Promise<Blobs> {
  const place = parseS3Url(url);
  if (!place) throw new InputError(`--results ${url}: write it as s3://bucket/prefix`);
  // A bucket needs no region to be set: S3 redirects to its own, and most compatible stores have none.
  const region = await aws(S3Client)
    .config.region()
    .catch(() => 'us-east-1');
  return s3Blobs(aws(S3Client, { region }), place.bucket, asPrefix(place.key));
}
