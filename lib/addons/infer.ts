import { KINDS } from '../jobs/kinds.ts';
import { isFields, walk } from '../jobs/objects.ts';
import type { Addon, Job, Plan, Pool } from '../plan/plan.ts';

function devicePlugins({ nodes }: Pool): string[] {
  const accelerator = nodes?.hardware?.accelerator?.kind;
  return [...(accelerator ? [`${accelerator}-device-plugin`] : []), ...(nodes?.efa ? ['efa-device-plugin'] : [])];
}

/** A manifest of any kind may have Volcano schedule its pods, which would otherwise stay pending. */
function operators({ kind, manifest }: Job): string[] {
  const names = [...KINDS[kind].addons];
  walk(manifest?.objects, ({ schedulerName, podGroupPolicy }) => {
    if (schedulerName === 'volcano' || (isFields(podGroupPolicy) && podGroupPolicy.volcano)) names.push('volcano');
  });
  return names;
}

/** What the plan's nodes and jobs need. An existing cluster's devices are its owner's business. */
export function inferAddons(plan: Pick<Plan, 'target' | 'pools' | 'cases'>): Addon[] {
  if (plan.target === 'local') return [];
  const names = [...plan.pools.flatMap(devicePlugins), ...plan.cases.flatMap(({ job }) => operators(job))];
  return [...new Set(names)].map((name) => ({ name, type: 'builtin' }));
}
