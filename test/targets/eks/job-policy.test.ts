import { expect, it } from 'vitest';
import { jobPolicy } from '../../../lib/targets/eks/cluster/job-policy.ts';

const statements = (...storage) =>
  JSON.parse(jobPolicy({ partition: 'aws', bucket: 'results' }, { storage }, 'run-1')).Statement;

it("grants the dataset's folder for reading and the run's output for writing, and nothing else", () => {
  const storage = [{ dataset: 's3://data/c4' }, { dataset: 's3://data/c4' }, { existing: 'fs-1' }];
  expect(statements(...storage)).toEqual([
    { Effect: 'Allow', Action: 's3:GetObject', Resource: 'arn:aws:s3:::data/c4/*' },
    {
      Effect: 'Allow',
      Action: 's3:ListBucket',
      Resource: 'arn:aws:s3:::data',
      Condition: { StringLike: { 's3:prefix': 'c4/*' } },
    },
    {
      Effect: 'Allow',
      Action: ['s3:PutObject', 's3:AbortMultipartUpload'],
      Resource: 'arn:aws:s3:::results/runs/run-1/trials/*/output/*',
    },
  ]);
});

it("keeps wildcards in a dataset's name as text", () => {
  expect(statements({ dataset: 's3://data/a*/${b}/' })[0].Resource).toBe('arn:aws:s3:::data/a${*}/${$}{b}/*');
});
