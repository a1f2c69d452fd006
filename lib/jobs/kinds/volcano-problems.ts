import { podCount } from '../kind.ts';
import { eventsOf, mpiRolesOf, type Policy, taskFor, type VolcanoSpec } from './volcano-options.ts';

const PLUGINS = ['env', 'svc', 'ssh', 'tensorflow', 'pytorch', 'mpi', 'hcclrank', 'ray'];
const EVENTS = ['*', 'PodFailed', 'PodEvicted', 'PodPending', 'Unknown', 'TaskCompleted', 'TaskFailed', 'JobUpdated'];
const ACTIONS = [
  ...['Job', 'Task', 'Pod', 'Partition'].map((what) => `Restart${what}`),
  ...['Abort', 'Terminate', 'Complete', 'Resume'].map((verb) => `${verb}Job`),
];

function policyProblems(policies: Policy[] = []): string[] {
  const events = policies.flatMap(eventsOf).filter((event) => event !== 'ExitCode');
  return [
    ...events
      .filter((event) => !EVENTS.includes(event))
      .map((event) => `event ${event} is not one of ${EVENTS.join(', ')}`),
    ...events.filter((event, at) => events.indexOf(event) < at).map((event) => `event ${event} has two policies`),
    ...(events.includes('*') && events.length > 1 ? ['a policy for event * allows no other beside it'] : []),
    ...policies
      .filter(({ action }) => !ACTIONS.includes(action))
      .map(({ action }) => `action ${action} is not one of ${ACTIONS.join(', ')}`),
  ];
}

/** What Volcano's admission webhook refuses, and the tasks without which a plugin silently does nothing. */
export function volcanoProblems({ plugins = {}, policies, tasks, minAvailable = 0 }: VolcanoSpec): string[] {
  const pods = podCount(tasks);
  const needed = [
    ...Object.values(mpiRolesOf(plugins) ?? {}).map((task) => ({ plugin: 'mpi', task })),
    ...(plugins.pytorch ? [{ plugin: 'pytorch', task: taskFor(plugins.pytorch, 'master') }] : []),
  ];
  return [
    ...(minAvailable > pods ? [`minAvailable is ${minAvailable}, and the job has only ${pods} pods`] : []),
    ...Object.keys(plugins)
      .filter((plugin) => !PLUGINS.includes(plugin))
      .map((plugin) => `plugin ${plugin} is not one of ${PLUGINS.join(', ')}`),
    ...needed
      .filter(({ task }) => !tasks.some(({ name }) => name === task))
      .map(({ plugin, task }) => `the ${plugin} plugin needs a role named ${task}`),
    ...[policies, ...tasks.map((task) => task.policies)].flatMap(policyProblems),
  ].map((problem) => `volcano: ${problem}`);
}
