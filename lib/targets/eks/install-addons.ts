import { prepareSite } from '../kubernetes/prepare.ts';
import type { Progress, Run } from '../target.ts';
import { onNewCluster } from './site.ts';

export function installAddons(run: Run): Promise<Progress> {
  return onNewCluster(run, (site) => prepareSite(run, site));
}
