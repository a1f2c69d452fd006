import type { Experiment } from '../config/experiment.ts';
import type { Place } from '../config/problems.ts';
import { type Mapping, mappingsIn } from '../config/values.ts';
import { describeManifest } from '../jobs/manifest.ts';
import { jobProblems } from '../jobs/problems.ts';
import type { Planning, Variant } from './context.ts';
import type { Job, KindName, VolcanoOptions, Workload } from './plan.ts';
import { launcherOf, planRoles } from './roles.ts';

const LOCAL_KINDS: KindName[] = ['job', 'pytorchjob', 'tfjob'];
const KINDS_OF_KEY: [keyof Experiment, KindName[]][] = [
  ['tasks', ['job']],
  ['volcano', ['volcano']],
  ['cleanPodPolicy', ['tfjob', 'pytorchjob', 'mpijob']],
];
const SET_BY_MANIFEST = [
  'command',
  'gpus',
  'resources',
  'replicas',
  'roles',
  'restartPolicy',
  'cleanPodPolicy',
  'volcano',
  'tasks',
] as const;

/** A process needs a command, and a container needs an image. */
export function checkRunnable(workload: Workload, { target }: Planning, place: Place): void {
  if (target === 'local' && !workload.command)
    place.report("needs a `command`: target local cannot run an image's entrypoint.");
  if (target !== 'local' && !workload.image) place.report(`needs an \`image\` on target ${target}.`);
}

function volcanoOptions({ volcano, roles }: Experiment): VolcanoOptions {
  const ofRoles = Object.entries(roles ?? {}).flatMap(([role, own]) =>
    (own?.policies ?? []).map((policy) => ({ ...policy, role })),
  );
  return { ...volcano, plugins: volcano?.plugins ?? {}, policies: [...(volcano?.policies ?? []), ...ofRoles] };
}

/** The job that eksbench writes for an experiment. */
export function planJob({ value: experiment, place }: Variant, nodeGpus: number, planning: Planning): Job {
  const { kind = 'job', tasks, cleanPodPolicy } = experiment;
  if (planning.target === 'local' && !LOCAL_KINDS.includes(kind)) {
    place
      .at('kind')
      .report(
        `target local cannot run kind ${kind}. It runs ${LOCAL_KINDS.join(', ')}. Use --target kubernetes or eks.`,
      );
  }
  for (const [key, kinds] of KINDS_OF_KEY) {
    if (experiment[key] !== undefined && !kinds.includes(kind))
      place.at(key).report(`is for kind ${kinds.join(' or ')}, and this is kind ${kind}.`);
  }
  if (experiment.vars) place.at('vars').report('fills a `manifest`, and there is none. Use `env` for variables.');
  for (const [name, role] of Object.entries(experiment.roles ?? {})) {
    if (role?.policies && kind !== 'volcano') place.at('roles', name, 'policies').report('is for kind volcano.');
  }
  const before = place.file.problems.reports;
  const bare = {
    roles: [],
    kind,
    tasks,
    cleanPodPolicy,
    volcano: kind === 'volcano' ? volcanoOptions(experiment) : undefined,
  };
  const job = { ...bare, roles: planRoles(bare, experiment, nodeGpus, place) };
  for (const role of job.roles) {
    if (planning.target !== 'local' || LOCAL_KINDS.includes(kind)) checkRunnable(role, planning, place);
    if (role.name === launcherOf(job) && !role.command)
      place.report('needs a `command` for its launcher, such as mpirun ….');
    role.replicas = Math.min(role.replicas, tasks ?? Infinity);
  }
  if (place.file.problems.reports === before) for (const problem of jobProblems(job)) place.report(problem);
  return job;
}

/** The job of an experiment that brings its own manifest. */
export async function planManifestJob(
  manifest: string | Mapping[],
  { value: experiment, place }: Variant,
  planning: Planning,
): Promise<Job | undefined> {
  if (planning.target === 'local') {
    return place.at('manifest').report('target local cannot run a manifest. Use --target kubernetes or eks.');
  }
  for (const key of SET_BY_MANIFEST) {
    if (experiment[key] !== undefined)
      place.at(key).report('cannot be set beside `manifest`, which decides it. Use `vars` to vary it.');
  }
  const objects = await planning.manifests.objects(manifest, experiment.vars ?? {}, place, experiment.image);
  if (!objects) return undefined;
  const { kind, roles, tasks, problems, objects: tidied } = describeManifest(objects);
  for (const problem of problems)
    place.at('manifest').report(typeof manifest === 'string' ? `${manifest}: ${problem}` : problem);
  if (problems.length) return undefined;
  if (experiment.kind && experiment.kind !== kind)
    place.at('kind').report(`is ${experiment.kind}, but the manifest holds a ${kind}.`);
  if (experiment.image && ![...mappingsIn(objects)].some(({ image }) => image === experiment.image)) {
    place.at('image').report(`replaces a placeholder image, and the manifest has none. Write $IMAGE there.`);
  }
  return { kind, roles, tasks, manifest: { objects: tidied, env: experiment.env ?? {} } };
}
