import { S3Client } from '@aws-sdk/client-s3';
import type { AwsClients } from '../runtime/aws.ts';
import type { Results, RunIndex } from './results.ts';
import { s3Blobs } from './s3-blobs.ts';

/** A deployment's bucket and table. Most steps never use the table, so its client loads on first use. */
export function awsResults(aws: AwsClients, { bucket, table }: { bucket: string; table: string }): Results {
  let loading: Promise<RunIndex> | undefined;
  const index = (): Promise<RunIndex> => {
    loading ??= import('./dynamo-index.ts').then(({ dynamoIndex }) => dynamoIndex(aws, table));
    return loading;
  };
  return {
    blobs: s3Blobs(aws(S3Client), bucket),
    index: {
      put: async (record) => (await index()).put(record),
      runs: async (query) => (await index()).runs(query),
      series: async (query) => (await index()).series(query),
    },
  };
}
