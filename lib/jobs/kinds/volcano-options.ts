import type { Job, VolcanoOptions, VolcanoPolicy } from '../../plan/plan.ts';
import type { PodTemplate } from '../kind.ts';

export const VOLCANO_API = 'batch.volcano.sh/v1alpha1';

export interface Policy {
  event?: string;
  events?: string[];
  exitCode?: number;
  action: string;
}

export interface Task {
  name: string;
  replicas: number;
  policies?: Policy[];
  template: PodTemplate;
}

export interface VolcanoSpec {
  schedulerName?: string;
  minAvailable?: number;
  queue?: string;
  plugins?: Record<string, string[]>;
  policies?: Policy[];
  tasks: Task[];
  ttlSecondsAfterFinished?: number;
}

/** A policy on an exit code is a policy on some failures. */
export const eventsOf = ({ event, events = [], exitCode }: Policy): string[] => [
  ...(event ? [event] : []),
  ...events,
  ...(exitCode === undefined ? [] : ['ExitCode']),
];

export function optionsOfSpec({ plugins = {}, policies = [], tasks }: VolcanoSpec): VolcanoOptions {
  const flatten = (list: Policy[], role?: string): VolcanoPolicy[] =>
    list.flatMap((policy) => eventsOf(policy).map((event) => ({ event, action: policy.action, role })));
  return {
    plugins,
    policies: [...flatten(policies), ...tasks.flatMap((task) => flatten(task.policies ?? [], task.name))],
  };
}

/** The same view of a config's job and of a user's manifest. */
export function volcanoOptions(job: Job): VolcanoOptions {
  const main = job.manifest?.objects.find(({ apiVersion, kind }) => apiVersion === VOLCANO_API && kind === 'Job');
  return main ? optionsOfSpec(main.spec as VolcanoSpec) : (job.volcano ?? { plugins: {}, policies: [] });
}

/** The task that plays a plugin's part, such as `master`: it has that name unless a flag gives another. */
export function taskFor(flags: string[] | undefined, part: string): string {
  return new RegExp(`(?:^| )--?${part}[= ](\\S+)`).exec(flags?.join(' ') ?? '')?.[1] ?? part;
}

const PORTS = { mpi: 22, pytorch: 23456 };

/** The port that a plugin opens, if it is on. */
export function portFor(plugins: VolcanoSpec['plugins'], plugin: keyof typeof PORTS): number | undefined {
  const flags = plugins?.[plugin];
  return flags && (Number(taskFor(flags, 'port')) || PORTS[plugin]);
}

export function mpiRolesOf({ mpi }: VolcanoOptions['plugins']): { master: string; worker: string } | undefined {
  return mpi && { master: taskFor(mpi, 'master'), worker: taskFor(mpi, 'worker') };
}

export const mpiRoles = (job: Job): ReturnType<typeof mpiRolesOf> => mpiRolesOf(volcanoOptions(job).plugins);

const EVENTS = { failure: ['*', 'PodFailed', 'TaskFailed', 'ExitCode'], eviction: ['*', 'PodEvicted'] };

type Cause = keyof typeof EVENTS;

export const restarts = ({ event, action }: VolcanoPolicy, cause: Cause): boolean =>
  EVENTS[cause].includes(event) && action.startsWith('Restart');

export const restartsOn = (job: Job, role: string, cause: Cause): boolean =>
  volcanoOptions(job).policies.some((policy) => (policy.role ?? role) === role && restarts(policy, cause));
