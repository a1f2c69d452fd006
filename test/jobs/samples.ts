import { stringify } from 'yaml';
import { KINDS } from '../../lib/jobs/kinds.ts';
import { walk } from '../../lib/jobs/objects.ts';
import { placementOf } from '../../lib/jobs/placement.ts';
import { renderJob } from '../../lib/jobs/render.ts';
import { loadPlan } from '../../lib/plan/load.ts';

export const RUN_ID = '20270102-120000-abcdef';

export const template = (container = {}, pod = {}) => ({
  spec: { containers: [{ name: 'main', image: 'busybox', command: ['true'], ...container }], ...pod },
});
export const objectOf = (kind, spec, name = 'train') => ({
  apiVersion: KINDS[kind].apiVersion,
  kind: KINDS[kind].kind,
  metadata: { name },
  spec,
});
export const asYaml = (objects) => objects.map((object) => stringify(object, { version: '1.1' })).join('---\n');

const gpus = { resources: { limits: { 'nvidia.com/gpu': 8 } } };

/** An experiment of each kind with two compute replicas. `objects` stands for a manifest. */
export const SAMPLES = {
  job: { replicas: 2 },
  pytorchjob: { kind: 'pytorchjob', replicas: 2 },
  tfjob: { kind: 'tfjob', roles: { chief: {}, worker: { replicas: 1 }, ps: {} }, cleanPodPolicy: 'All' },
  mpijob: { kind: 'mpijob', replicas: 2 },
  trainjob: { kind: 'trainjob', replicas: 2 },
  volcano: { kind: 'volcano', roles: { ps: {}, worker: { replicas: 2 } }, volcano: { plugins: { tensorflow: [] } } },
  jobset: {
    objects: [
      objectOf('jobset', {
        replicatedJobs: [{ name: 'worker', replicas: 2, template: { spec: { template: template(gpus) } } }],
      }),
    ],
  },
};

export const ON_P5 = { cluster: { nodes: { instanceType: 'p5.48xlarge' } } };

/** Plans a config of the given experiments, by default for target kubernetes. */
export function planOf(experiments, settings = {}, files = {}) {
  const all = { ...files };
  const entries = [experiments].flat().map(({ objects, ...experiment }, index) => {
    const name = `e${index}`;
    if (objects) all[`${name}.yaml`] = asYaml(objects);
    const defaults = objects
      ? { manifest: `${name}.yaml` }
      : experiment.manifest
        ? {}
        : { image: 'busybox', command: 'train' };
    return { name, ...defaults, ...experiment };
  });
  const config = { name: 'test', target: settings.cluster ? 'eks' : 'kubernetes', ...settings, experiments: entries };
  return loadPlan(JSON.stringify(config), {
    file: 'test.json',
    trigger: 'manual',
    readFile: async (path) => all[path],
  });
}

export function contextOf(plan, index = 0, namespace = 'bench') {
  const trial = plan.trials[index];
  const trialCase = plan.cases.find(({ id }) => id === trial.case);
  return { plan, case: trialCase, trial, runId: RUN_ID, namespace, placement: placementOf(plan, trialCase) };
}

/** Every pod and pod template among the objects. */
export function podsIn(objects) {
  const pods = [];
  walk(objects, (fields) => fields.spec?.containers && pods.push(fields));
  return pods;
}

export const envOf = (pod) =>
  Object.fromEntries(
    (pod.spec.containers[0].env ?? []).map(({ name, value, valueFrom }) => [name, value ?? valueFrom]),
  );

export async function render(experiment, settings = {}) {
  const context = contextOf(await planOf(experiment, settings));
  const objects = renderJob(context);
  const pods = podsIn(objects).filter(({ metadata }) => metadata.labels['eksbench.dev/role']);
  const role = (name) => pods.find(({ metadata }) => metadata.labels['eksbench.dev/role'] === name);
  const main = objects.at(-1);
  return { context, job: context.case.job, objects, main, name: main.metadata.name, pods, role };
}
