import { STSClient } from '@aws-sdk/client-sts';
import { SignatureV4 } from '@smithy/signature-v4';
import { deploymentOf } from '../../runtime/deployment.ts';
import type { World } from '../../runtime/world.ts';

/** A token lasts 15 minutes. Renewing early leaves most of that to whoever is handed one, such as helm. */
const RENEW_AFTER_MS = 60_000;

/** Gives a current bearer token for a cluster at each call. */
export function tokenSource(world: World, cluster: string): () => Promise<string> {
  let current: { token: string; signedAt: number } | undefined;
  return async (): Promise<string> => {
    const now = world.clock.now();
    if (!current || now - current.signedAt >= RENEW_AFTER_MS) {
      current = { token: await signToken(world, cluster, now), signedAt: now };
    }
    return current.token;
  };
}

async function signToken(world: World, cluster: string, now: number): Promise<string> {
  const { region, partition } = deploymentOf(world);
  const { credentials, sha256 } = world.aws(STSClient).config;
  const hostname = `sts.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}`;
  const { query = {} } = await new SignatureV4({ service: 'sts', region, credentials, sha256 }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': cluster },
    },
    { expiresIn: 60, signingDate: new Date(now) },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
