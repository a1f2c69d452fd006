import { describe, expect, it } from 'vitest';
import { podRequests } from '../../lib/jobs/requests.ts';
import { pendingTrial } from '../../lib/steps/trial-record.ts';
import { objectOf, planOf, render, template } from '../jobs/samples.ts';

const [GPU, EFA] = ['nvidia.com/gpu', 'vpc.amazonaws.com/efa'];
const asking = (requests, more = {}) => ({ name: 'extra', image: 'busybox', resources: { requests }, ...more });
const sidecar = (requests) => asking(requests, { restartPolicy: 'Always' });
const limited = (limits, pod) => template({ resources: { limits } }, pod);
const job = (parallelism, pod) => objectOf('job', { parallelism, template: pod });
const on = (instanceType) => ({ cluster: { nodes: { instanceType } } });
const server = (replicas, limits) => ({
  ...{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'server' } },
  spec: { replicas, template: limited(limits) },
});
const jobSet = (roles) =>
  objectOf('jobset', {
    replicatedJobs: Object.entries(roles).map(([name, { limits = {}, ...more }]) => ({
      name,
      template: { spec: { template: limited(limits) } },
      ...more,
    })),
  });
const efaOf = (pod) => pod.spec.containers[0].resources.limits[EFA];

it.each([
  ['containers add up', { containers: [asking({ cpu: 1 }), asking({ cpu: '500m' })] }, { cpu: 1.5 }],
  [
    'a limit stands for a missing request only',
    { containers: [{ resources: { requests: { cpu: 0 }, limits: { cpu: 4, memory: '1Ki' } } }] },
    { cpu: 0, memory: 1024 },
  ],
  [
    'the largest init container counts, resource by resource',
    {
      containers: [asking({ cpu: 2, memory: 1 })],
      initContainers: [asking({ cpu: 1, memory: 5 }), asking({ memory: 3 })],
    },
    { cpu: 2, memory: 5 },
  ],
  [
    'a sidecar runs beside the containers',
    { containers: [asking({ cpu: 2 })], initContainers: [sidecar({ cpu: 1 })] },
    { cpu: 3 },
  ],
  [
    'an init container runs beside earlier sidecars only',
    {
      containers: [asking({ cpu: 1 })],
      initContainers: [sidecar({ cpu: 1 }), asking({ cpu: 6 }), sidecar({ cpu: 2 })],
    },
    { cpu: 7 },
  ],
  ['the pod’s own request wins', { containers: [asking({ cpu: 1 })], resources: { requests: { cpu: 3 } } }, { cpu: 3 }],
  [
    'the pod’s own limit counts where no container asks',
    { containers: [asking({ cpu: 1 })], resources: { limits: { cpu: 3, memory: 9 } } },
    { cpu: 1, memory: 9 },
  ],
])('in a pod’s requests, %s', (_, pod, requests) => {
  expect(podRequests(pod)).toEqual(requests);
});

describe('a manifest’s nodes', () => {
  it.each([
    ['its main container', 'c7i.2xlarge', [job(2, limited({ cpu: 3 }))], 1],
    ['a sidecar', 'c7i.2xlarge', [job(2, limited({ cpu: 3 }, { initContainers: [sidecar({ cpu: 1 })] }))], 2],
    ['an init container', 'c7i.2xlarge', [job(3, limited({}, { initContainers: [asking({ memory: '8Gi' })] }))], 3],
    ['the keeper of a pod with pinned CPUs', 'c7i.4xlarge', [job(15, limited({ cpu: 1, memory: '1Gi' }))], 2],
    ['the pods beside the job', 'g6.12xlarge', [server(2, { [GPU]: 4 }), job(1, template())], 2],
    ['EFA devices', 'g6.12xlarge', [job(2, limited({ [GPU]: 1, [EFA]: 1 }))], 2],
  ])('hold %s', async (_, type, objects, nodeCount) => {
    expect((await planOf({ objects }, on(type))).cases[0].nodeCount).toBe(nodeCount);
  });

  it.each([
    [
      'c7i.2xlarge',
      [job(1, limited({ cpu: 7 }, { initContainers: [sidecar({ cpu: '700m' })] }))],
      'worker asks for 7.7 CPUs',
    ],
    ['c7i.2xlarge', [job(1, limited({}, { initContainers: [asking({ memory: '16Gi' })] }))], 'worker asks for 16384Mi'],
    ['c7i.2xlarge', [server(1, { [GPU]: 1 }), job(1, template())], 'Deployment server asks for 1 GPUs'],
    ['p4d.24xlarge', [job(2, limited({ [EFA]: 32 }))], 'each pod asks for 32 EFA devices, but a p4d.24xlarge has 4.'],
    [
      'trn1.32xlarge',
      [job(1, limited({ [GPU]: 8 }))],
      `asks for ${GPU}, but a trn1.32xlarge has aws.amazon.com/neuron`,
    ],
  ])('are refused as %s: %#', async (type, objects, message) => {
    await expect(planOf({ objects }, on(type))).rejects.toThrow(`experiments[0].manifest: ${message}`);
  });

  it('come with a note of the devices and labels that a new cluster may lack', async () => {
    const nodeSelector = { 'kubernetes.io/os': 'linux', 'karpenter.sh/nodepool': 'training' };
    const objects = [job(2, limited({ 'aws.amazon.com/neuroncore': 32 }, { nodeSelector }))];
    expect((await planOf({ objects }, on('trn1.32xlarge'))).notes).toEqual([
      expect.stringContaining('leaves out aws.amazon.com/neuroncore.'),
      expect.stringContaining('selects nodes by karpenter.sh/nodepool, which'),
    ]);
    expect((await planOf({ objects })).notes).toEqual([]);
  });

  it('are not shared out strictly where another pod may have filled one', async () => {
    const strength = async (limits) => {
      const objects = [server(1, limits), job(4, limited({ [GPU]: 4 }))];
      const { pods } = await render({ objects }, on('p5.48xlarge'));
      return pods[0].spec.topologySpreadConstraints[0].whenUnsatisfiable;
    };
    expect([await strength({}), await strength({ [GPU]: 8 })]).toEqual(['DoNotSchedule', 'ScheduleAnyway']);
  });
});

describe('EFA devices', () => {
  const whole = { limits: { [GPU]: 8, [EFA]: 32 }, replicas: 2 };

  it('are not shared with a role that has no devices', async () => {
    const { context, role } = await render({ objects: [jobSet({ driver: {}, train: whole })] }, on('p5.48xlarge'));
    expect([context.case.nodeCount, efaOf(role('train')), efaOf(role('driver'))]).toEqual([2, '32', undefined]);
    const roles = { helper: { gpus: 0 }, worker: { replicas: 2 } };
    expect(efaOf((await render({ kind: 'volcano', roles }, on('p5.48xlarge'))).role('worker'))).toBe('32');
  });

  it('are as many as the experiment says, or else as each role asks for', async () => {
    const objects = [jobSet({ big: whole, small: { limits: { [GPU]: 4, [EFA]: 16 } } })];
    const given = async (efa) => (await render({ objects, efa }, on('p5.48xlarge'))).pods.map(efaOf);
    expect([await given(undefined), await given(4)]).toEqual([
      ['32', '16'],
      ['4', '4'],
    ]);
  });
});

it('does not count a dataset’s initializer among the replicas that a figure covers', async () => {
  const objects = [jobSet({ fetch: {}, train: { replicas: 2, dependsOn: [{ name: 'fetch', status: 'Complete' }] } })];
  const { context } = await render({ objects });
  expect(pendingTrial({ ...context.trial, case: context.case, pool: context.plan.pools[0] }).replicas).toBe(2);
});
