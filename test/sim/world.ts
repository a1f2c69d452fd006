import { S3Client } from '@aws-sdk/client-s3';
import { dynamoIndex } from '../../lib/results/dynamo-index.ts';
import { s3Blobs } from '../../lib/results/s3-blobs.ts';
import { kubeApi } from './kubernetes/api.ts';

/** `awsResults` without its dynamic import, which the clock would not wait for. */
export function resultsOf(aws, { bucket, table }) {
  return { blobs: s3Blobs(aws(S3Client), bucket), index: dynamoIndex(aws, table) };
}

/** The parts of a World that reach time, clusters, the internet and other programs. */
export function outsideOf(sim, caller) {
  const { cloud } = sim;
  const connect = async ({ server, token }) =>
    kubeApi({ cloud, caller, server, reach: async () => sim.reach(server, await token(), caller) });
  return {
    clock: caller.clock ?? sim.clock,
    connect,
    fetch: (url, init) =>
      cloud.call({ caller, service: 'Download', operation: 'fetch', input: { url: String(url) } }, () =>
        sim.internet.fetch(String(url), init),
      ),
    execute: (program, args, env) =>
      cloud.call({ caller, service: 'Program', operation: program, input: { args } }, () =>
        sim.programs[program](args, env, caller),
      ),
  };
}
