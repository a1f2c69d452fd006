import type { Plan } from '../../../plan/plan.ts';
import { trialKey } from '../../../results/layout.ts';
import type { Deployment } from '../../../runtime/deployment.ts';
import { datasetLocation } from '../storage/volumes.ts';

/** Keeps IAM's wildcards and variables in a user's key from widening the grant. */
const literal = (text: string): string => text.replace(/[*?$]/g, (character) => `\${${character}}`);

/** The session policy that narrows the shared job role to this run's datasets and output. */
export function jobPolicy({ partition, bucket }: Deployment, plan: Plan, runId: string): string {
  const arn = (path: string): string => `arn:${partition}:s3:::${path}`;
  const urls = new Set(plan.storage.flatMap((storage) => ('dataset' in storage && storage.dataset) || []));
  const reads = [...urls].map(datasetLocation).flatMap((dataset) => {
    const keys = `${literal(dataset.prefix)}*`;
    return [
      { Effect: 'Allow', Action: 's3:GetObject', Resource: arn(`${dataset.bucket}/${keys}`) },
      {
        Effect: 'Allow',
        Action: 's3:ListBucket',
        Resource: arn(dataset.bucket),
        Condition: dataset.prefix ? { StringLike: { 's3:prefix': keys } } : undefined,
      },
    ];
  });
  const write = {
    Effect: 'Allow',
    Action: ['s3:PutObject', 's3:AbortMultipartUpload'],
    Resource: arn(`${bucket}/${trialKey(runId, '*', 'output/*')}`),
  };
  return JSON.stringify({ Version: '2012-10-17', Statement: [...reads, write] });
}
