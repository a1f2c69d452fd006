import type { JobContext } from './context.ts';
import { type PodGroup, podCount } from './kind.ts';
import { podTemplateOf } from './manifest/companions.ts';
import { jobName, ROLE_LABEL, TRIAL_LABEL } from './names.ts';
import type { KubeObject } from './objects.ts';
import { HOSTNAME_LABEL } from './placement.ts';
import { podRequests } from './requests.ts';

/**
 * Spreads a job over its nodes, since the scheduler is free to pack a "two-node" trial onto one. The spread is
 * binding where it cannot leave a pod without room: the job has the nodes to itself, and its pods are alike or
 * each has a node. Otherwise it is a preference.
 */
export function spread(context: JobContext, groups: PodGroup[], companions: KubeObject[]): void {
  const { plan, runId, trial } = context;
  const { nodeCount, services, job } = context.case;
  const pods = podCount(groups);
  const onEks = plan.target === 'eks';
  if (pods < 2 || (onEks && nodeCount < 2)) return;
  const alike = new Set(groups.map(({ template }) => JSON.stringify(podRequests(template.spec)))).size === 1;
  const crowded = companions.some((object) => {
    const beside = podTemplateOf(object);
    return beside && Object.values(podRequests(beside.spec)).some(Boolean);
  });
  const alone = plan.parallel === 1 && services.length === 0 && !crowded && job.tasks === undefined;
  // minDomains makes pods wait for nodes that are still joining.
  const strength =
    onEks && alone && (alike || pods <= nodeCount)
      ? { whenUnsatisfiable: 'DoNotSchedule', minDomains: nodeCount }
      : { whenUnsatisfiable: 'ScheduleAnyway' };
  for (const { template } of groups) {
    template.spec.topologySpreadConstraints ??= [
      {
        topologyKey: HOSTNAME_LABEL,
        maxSkew: 1,
        nodeTaintsPolicy: 'Honor',
        ...strength,
        labelSelector: {
          matchLabels: { [TRIAL_LABEL]: jobName(runId, trial) },
          matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: groups.map(({ role }) => role) }],
        },
      },
    ];
  }
}
