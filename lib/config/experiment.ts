import * as z from 'zod';
import * as is from './fields.ts';
import { LIMITS } from './limits.ts';
import { helm, nodes, workload } from './parts.ts';

export const target = is.oneOf('eks', 'kubernetes', 'local');

const restartPolicy = is.oneOf('Never', 'OnFailure').optional().describe('Default: Never.');
const roleName = is.lowerCase(
  /^[a-z]([-a-z0-9]{0,13}[a-z0-9])?$/,
  'a role name of at most 15 letters, digits and hyphens',
);

const policy = {
  event: is.oneOf('*', 'PodPending', 'PodRunning', 'PodFailed', 'PodEvicted', 'Unknown', 'TaskCompleted', 'TaskFailed'),
  action: is.oneOf('AbortJob', 'RestartJob', 'RestartTask', 'RestartPod', 'TerminateJob', 'CompleteJob'),
};

const role = is.section({
  replicas: is.integer(0, LIMITS.replicas).optional(),
  ...workload,
  restartPolicy,
  policies: is.list(is.section(policy)).optional().describe('For kind volcano.'),
});

const volcano = is.section({
  minAvailable: is.integer(1, LIMITS.replicas).optional(),
  queue: is.objectName.optional(),
  plugins: is
    .named(
      is.matching(/^(env|svc|ssh|tensorflow|pytorch|mpi)$/, `${is.ONE_OF}env, svc, ssh, tensorflow, pytorch, mpi`),
      is
        .list(is.text)
        .nullable()
        .transform((items) => items ?? []),
      '{ tensorflow: [--port=2222] }',
    )
    .default({}),
  policies: is.list(is.section({ ...policy, role: roleName.optional() })).default([]),
});

const manifest = z.union([
  is.filePath,
  is.oneOrMore(z.record(z.string(), z.unknown(), { error: 'a Kubernetes object' })),
]);
const vars = z.record(z.string(), z.unknown(), { error: 'a mapping, such as { NUM_NODES: 2 }' });

const service = is.section({
  ...workload,
  port: is.integer(1, 65_535).optional(),
  ready: is
    .matching(/^\/\S*$/, 'an HTTP path, such as /health')
    .optional()
    .describe('Default: when the port is open.'),
  helm: helm.optional(),
  manifest: manifest.optional(),
  vars: vars.optional(),
  host: is.word.optional().describe('The Kubernetes Service that a chart or manifest makes.'),
});

const customMetric = {
  name: is.name,
  unit: is.text.default(''),
  better: is.oneOf('higher', 'lower').optional(),
  per: is.oneOf('job', 'replica', 'gpu').default('job').describe('What the value covers.'),
  role: is.dnsLabel(63).optional(),
  across: is.oneOf('sum', 'mean', 'min', 'max').optional().describe("Default: the lead replica's value."),
};

const metric = z.union([
  is.lowerCase(/./, "a built-in parser's name").transform((parser) => ({ parser })),
  is.section({
    ...customMetric,
    pattern: is.text.describe('A regular expression whose one group is the number.'),
    reduce: is.oneOf('median', 'mean', 'min', 'max', 'sum', 'first', 'last').default('median'),
    skipFirst: is.integer(0, 1e9).default(0),
  }),
  is.section({
    ...customMetric,
    file: is.matching(/^(?!\/|(.*\/)?\.\.(\/|$))\P{Cc}+$/u, 'a path inside $EKSBENCH_OUTPUT, such as result.json'),
    path: is.text.optional().describe('Where the number is in a JSON file, such as metrics.throughput.value.'),
  }),
  z.looseObject({ parser: is.lowerCase(/./, "a built-in parser's name") }, { error: 'a mapping' }),
]);

const rule = is.section({
  where: is.named(is.text, is.oneOrMore(is.label), '{ nodes: 2 }').default({}),
  min: is.number.optional(),
  max: is.number.optional(),
  maxRegression: is.percentage.optional(),
});

export const experiment = is.section({
  name: is.name,
  description: is.text.optional(),
  kind: is.oneOf('job', 'pytorchjob', 'tfjob', 'mpijob', 'trainjob', 'volcano').optional().describe('Default: job.'),
  ...workload,
  replicas: is.integer(1, LIMITS.replicas).optional().describe('Compute pods, a PyTorch master included. Default: 1.'),
  roles: is.named(roleName, role.nullable(), '{ worker: { replicas: 2 } }').optional(),
  restartPolicy,
  cleanPodPolicy: is.oneOf('None', 'Running', 'All').optional(),
  volcano: volcano.optional(),
  tasks: is.integer(1, LIMITS.tasks).optional().describe('Completions, `replicas` at a time.'),
  manifest: manifest.optional().describe('Your own job: a file relative to the config, or its objects.'),
  vars: vars.optional().describe('Fills $NAME and ${NAME} in `manifest`.'),
  services: is
    .named(
      is.matching(/^[A-Za-z]([-\w]{0,13}[A-Za-z0-9])?$/, 'a name of at most 15 letters, digits, - and _'),
      service,
      '{ llm: { image: …, port: 8000 } }',
    )
    .default({}),
  secrets: is.oneOrMore(is.text).default([]).describe('The names of the secrets that this job sees.'),
  storage: is.name.optional().describe('A name under `storage`, or none. Default: the only one.'),
  cache: is.oneOf('cold', 'warm').optional().describe('Default: cold with storage on eks.'),
  efa: z
    .union([is.flag, is.integer(0, 64)])
    .optional()
    .describe('false withholds the devices on the same nodes.'),
  nodes: nodes.optional(),
  matrix: z.record(z.string(), z.unknown(), { error: 'a mapping, such as { nodes: [1, 2] }' }).optional(),
  warmup: is.integer(0, LIMITS.trials).default(0).describe('Trials that run first and are left out of the statistics.'),
  repeat: is.integer(1, LIMITS.trials).default(1),
  timeout: is.duration.optional(),
  startTimeout: is.duration.default(1200).describe('Default: 20m.'),
  stallTimeout: is.duration.default(1800).describe('How long all replicas may be silent. Default: 30m.'),
  when: is.section({ trigger: is.oneOrMore(is.name).optional(), target: is.oneOrMore(target).optional() }).default({}),
  metrics: is.oneOrMore(metric).default([]),
  expect: is.named(is.text, is.oneOrMore(rule), '{ score: { min: 40 } }').default({}),
});

export type Experiment = z.output<typeof experiment>;
export type RoleConfig = z.output<typeof role>;
export type ServiceConfig = z.output<typeof service>;
export type MetricConfig = z.output<typeof metric>;
