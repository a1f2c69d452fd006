import { namespaceOf } from '../../jobs/names.ts';
import { InputError, messageOf, PermanentError } from '../../runtime/errors.ts';
import type { ClusterAccess } from '../kubernetes/api.ts';
import { siteSecretValues } from '../kubernetes/prepare.ts';
import type { Site } from '../kubernetes/site.ts';
import { type Progress, type Run, wait } from '../target.ts';
import { clusterOf } from './cluster-note.ts';
import { tokenSource } from './token.ts';

const SETTLING_MS = 5 * 60_000;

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

/** EKS calls a cluster ACTIVE before its name resolves, its endpoint answers and every API server knows who may enter. */
export async function onNewCluster(run: Run, act: (site: Site) => Promise<Progress>): Promise<Progress> {
  const { clock, log } = run.world;
  const began = clock.now();
  try {
    return await act(await eksSite(run));
  } catch (error) {
    const lasting = error instanceof PermanentError || error instanceof InputError;
    if (lasting || began - (await clusterOf(run)).readyAt >= SETTLING_MS) throw error;
    log.info(`The cluster cannot be used yet: ${messageOf(error)}`);
    return wait(3, 'access to the cluster');
  }
}

export async function secretValues(run: Run): Promise<string[]> {
  return siteSecretValues(run, await eksSite(run));
}
