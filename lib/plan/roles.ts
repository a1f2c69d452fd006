import type { Experiment, RoleConfig } from '../config/experiment.ts';
import type { Place } from '../config/problems.ts';
import { choices } from '../config/suggest.ts';
import { mpiRoles } from '../jobs/kinds/volcano-options.ts';
import { sharesWork } from '../jobs/replicas.ts';
import type { Job, KindName, Role } from './plan.ts';

const ROLES_OF_KIND: Partial<Record<KindName, string[]>> = {
  job: ['worker'],
  trainjob: ['worker'],
  pytorchjob: ['master', 'worker'],
  tfjob: ['chief', 'worker', 'ps', 'evaluator'],
  mpijob: ['launcher', 'worker'],
};
const LEAD_FIRST = ['launcher', 'chief', 'master', 'worker', '', 'ps', 'evaluator'];
const SINGLE = ['launcher', 'chief', 'master', 'evaluator'];

/** The role that runs mpirun, if the job has one. */
export const launcherOf = (job: Job): string | undefined =>
  job.kind === 'mpijob' ? 'launcher' : mpiRoles(job)?.master;

function replicaCounts(
  job: Job,
  given: Map<string, RoleConfig>,
  total: number | undefined,
  place: Place,
): Map<string, number> {
  const counts = new Map([...given].map(([name, role]) => [name, role.replicas ?? 1]));
  const required = job.kind === 'pytorchjob' ? 'master' : launcherOf(job);
  if (required && !counts.has(required)) counts.set(required, 1);
  const computePods = (): number =>
    [...counts].reduce((sum, [name, count]) => sum + (sharesWork(job, name) ? count : 0), 0);

  const isWorkerOpen =
    given.get('worker')?.replicas === undefined && (job.kind !== 'volcano' || given.has('worker') || !computePods());
  if (isWorkerOpen && (total !== undefined || !given.has('worker'))) {
    counts.set('worker', 0);
    counts.set('worker', Math.max((total ?? 1) - computePods(), 0));
  }
  if (total !== undefined && total !== computePods()) {
    place
      .at('replicas')
      .report(
        `${total} disagrees with \`roles\`, which make ${computePods()} compute pods${job.kind === 'pytorchjob' ? ' with the master' : ''}. Give only one of the two.`,
      );
  } else if (!computePods())
    place.at('roles').report('these roles make no compute pod. Give a worker at least 1 replica.');
  for (const [name, count] of counts) {
    if (name === required ? count !== 1 : job.kind !== 'volcano' && SINGLE.includes(name) && count > 1) {
      place.at('roles', name, 'replicas').report(`${count} is not allowed. A job has one ${name}.`);
    }
  }
  return counts;
}

/** The roles of a job that eksbench writes, the lead first. `nodeGpus` is the default for `gpus`. */
export function planRoles(job: Job, experiment: Experiment, nodeGpus: number, place: Place): Role[] {
  const given = new Map(Object.entries(experiment.roles ?? {}).map(([name, role]) => [name, role ?? {}]));
  const allowed = ROLES_OF_KIND[job.kind];
  for (const name of given.keys()) {
    if (!allowed || allowed.includes(name)) continue;
    place.at('roles', name).report(`kind ${job.kind} has no role "${name}". ${choices(name, allowed)}`);
    given.delete(name);
  }
  const launcher = launcherOf(job);
  const rank = (name: string): number =>
    name === launcher ? -1 : LEAD_FIRST.indexOf(LEAD_FIRST.includes(name) ? name : '');
  return [...replicaCounts(job, given, experiment.replicas, place)]
    .filter(([, replicas]) => replicas > 0)
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([name, replicas]) => {
      const own = given.get(name) ?? {};
      const launches = name === launcher || name === 'launcher';
      return {
        name,
        replicas,
        image: own.image ?? experiment.image,
        // MPI workers wait for the launcher's ssh.
        command: own.command ?? (launcher && !launches ? undefined : experiment.command),
        env: { ...experiment.env, ...own.env },
        gpus: own.gpus ?? (launches || name === 'ps' ? 0 : (experiment.gpus ?? nodeGpus)),
        // A launcher with a worker's memory would need a GPU node of its own.
        resources: { ...(!launches && experiment.resources), ...own.resources },
        restartPolicy: own.restartPolicy ?? experiment.restartPolicy ?? 'Never',
      };
    });
}
