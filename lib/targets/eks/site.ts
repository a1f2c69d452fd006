import { namespaceOf } from '../../jobs/names.ts';
import type { ClusterAccess } from '../kubernetes/api.ts';
import { siteSecretValues } from '../kubernetes/prepare.ts';
import type { Site } from '../kubernetes/site.ts';
import type { Run } from '../target.ts';
import { clusterOf } from './cluster-note.ts';
import { tokenSource } from './token.ts';

/** Only a Lambda in the VPC can use it. */
export async function eksSite(run: Run): Promise<Site> {
  const { name, endpoint, certificateAuthority } = await clusterOf(run);
  const access: ClusterAccess = {
    type: 'eks',
    server: endpoint,
    certificateAuthority,
    token: tokenSource(run.world, name),
  };
  return { api: await run.world.connect(access), access, namespace: namespaceOf(run.plan, run.id) };
}

export async function secretValues(run: Run): Promise<string[]> {
  return siteSecretValues(run, await eksSite(run));
}
