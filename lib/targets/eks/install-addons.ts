import { KubeError } from '../kubernetes/api.ts';
import { prepareSite } from '../kubernetes/prepare.ts';
import { type Progress, type Run, wait } from '../target.ts';
import { clusterOf } from './cluster-note.ts';
import { eksSite } from './site.ts';

/** An access entry takes some time to reach every API server. */
const ACCESS_DELAY_MS = 180_000;

export async function installAddons(run: Run): Promise<Progress> {
  try {
    return await prepareSite(run, await eksSite(run));
  } catch (error) {
    const refused = error instanceof KubeError && (error.status === 401 || error.status === 403);
    if (refused && run.world.clock.now() - (await clusterOf(run)).readyAt < ACCESS_DELAY_MS) {
      return wait(3, 'access to the cluster');
    }
    throw error;
  }
}
