import { KINDS } from '../jobs/kinds.ts';
import type { Addon, Plan, Pool } from '../plan/plan.ts';

function devicePlugins({ nodes }: Pool): string[] {
  const accelerator = nodes?.hardware?.accelerator?.kind;
  return [...(accelerator ? [`${accelerator}-device-plugin`] : []), ...(nodes?.efa ? ['efa-device-plugin'] : [])];
}

/** What the plan's nodes and jobs need. An existing cluster's devices are its owner's business. */
export function inferAddons(plan: Pick<Plan, 'target' | 'pools' | 'cases'>): Addon[] {
  if (plan.target === 'local') return [];
  const names = [...plan.pools.flatMap(devicePlugins), ...plan.cases.flatMap(({ job }) => KINDS[job.kind].addons)];
  return [...new Set(names)].map((name) => ({ name, type: 'builtin' }));
}
