import { once } from 'node:events';
import { createServer } from 'node:http';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEPLOYMENT_VARIABLE } from '../../lib/runtime/deployment.ts';
import { serve } from '../../lib/runtime/lambda.ts';

test('a call that AWS never answers is made again', async () => {
  let requests = 0;
  const server = createServer((_, response) => {
    if (++requests > 1) return response.end('{"cluster": {"status": "ACTIVE"}}');
    vi.advanceTimersByTime(60_000);
    vi.useRealTimers();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv('AWS_REGION', 'us-east-1');
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'test');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'test');
  vi.stubEnv(DEPLOYMENT_VARIABLE, '{"bucket": "results", "table": "index"}');

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const handler = serve((world) => world.aws(EKSClient).send(new DescribeClusterCommand({ name: 'a' })));
  const { cluster } = await handler({}, { getRemainingTimeInMillis: () => 900_000 });
  expect([cluster.status, requests]).toEqual(['ACTIVE', 2]);
});
