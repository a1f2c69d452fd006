import type { Job } from '../plan/plan.ts';
import type { JobContext } from './context.ts';
import { containersBeside } from './extras.ts';
import type { PodGroup } from './kind.ts';
import { KINDS } from './kinds.ts';
import { parseQuantity } from './quantity.ts';
import { slotsOf } from './workload.ts';

/** With the job's name before it and an index after it, a role's name must fit in a 63-character host name. */
const ROLE_NAME = /^[a-z0-9]([-a-z0-9]{0,26}[a-z0-9])?$/;
/** No container starts in less. */
const LEAST_MEMORY = 4 * 2 ** 20;

export function groupProblems(groups: PodGroup[]): string[] {
  if (groups.length === 0) return ['the job has no replicas'];
  return groups.flatMap(({ role, template }, at) => {
    if (role === 'service') return ['no role can be called service: that name stands for the logs of `services`'];
    if (!ROLE_NAME.test(role)) return [`role ${role} needs a name of at most 28 lower-case letters, digits and dashes`];
    if (groups.findIndex((other) => other.role === role) < at) return [`two roles are called ${role}: rename one`];
    return containersBeside(template, undefined).flatMap(({ resources }) => {
      const memory = String(resources?.limits?.memory ?? resources?.requests?.memory ?? '');
      const bytes = parseQuantity(memory) || LEAST_MEMORY;
      return bytes < LEAST_MEMORY ? [`role ${role} has memory ${memory}, which is ${bytes} bytes: add Mi or Gi`] : [];
    });
  });
}

/** What the operator would refuse in a config's job, found before any node is started. */
export function jobProblems(job: Job): string[] {
  const kind = KINDS[job.kind];
  if (job.manifest || !kind.build) return [];
  // Building reads only these, and what is checked does not depend on the target or the accelerator.
  const context = { plan: { target: 'kubernetes' }, case: { job, gpuResource: 'nvidia.com/gpu' } } as JobContext;
  const objects = kind.build(context, 'job');
  const strays = (job.volcano?.policies ?? []).filter(
    ({ role }) => role && !job.roles.some(({ name }) => name === role),
  );
  const problems = [
    ...(kind.problems?.(objects) ?? []),
    ...strays.map(({ role }) => `volcano: a policy is for role ${role}, which the job lacks`),
  ];
  if (job.kind === 'pytorchjob' && new Set(job.roles.map(slotsOf)).size > 1) {
    problems.push('master and worker need the same `gpus`: a PyTorchJob has one process count for all its replicas');
  }
  kind.settle(objects);
  return [...problems, ...groupProblems(kind.groups(objects))];
}
