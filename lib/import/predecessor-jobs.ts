import { isMapping, type Mapping, type Path } from '../config/values.ts';
import { type Draft, fillIn, type Input, metricsFor } from './draft.ts';
import { DATA_PATH } from './predecessor-params.ts';

/** The entrypoint of kubebench's runner images, to which both TensorFlow formats gave their arguments. */
const TF_RUNNER = ['python', '/opt/runner.py'];
const TF_FLAGS = [
  'batch_size',
  'num_batches',
  'model',
  'variable_update',
  'num_gpus',
  'local_parameter_device',
  'device',
  'data_format',
  'forward_only',
];

/** The predecessor split these at every comma, even inside a list such as [1, 2]. */
function splitArguments(input: Input, ...path: Path): string[] {
  const written = input.take(...path);
  if (Array.isArray(written)) return written.map(String);
  const parts: string[] = [];
  let open = 0;
  for (const piece of written === undefined ? [] : String(written).split(',')) {
    if (open > 0) parts.push(`${parts.pop()},${piece}`);
    else parts.push(piece.trim());
    const wasOpen = open > 0;
    open += piece.split(/[[({]/).length - piece.split(/[\])}]/).length;
    if (wasOpen && open <= 0)
      input.note(
        `kept the list in ${parts.at(-1)?.split('=')[0]} as one argument, which the predecessor split at its commas`,
      );
  }
  return parts.filter(Boolean).map((part) =>
    part.replace(/^--(\w+)=\1=/, (_, flag: string) => {
      input.note(`changed --${flag}=${flag}=… to --${flag}=…`);
      return `--${flag}=`;
    }),
  );
}

function mpiJob(input: Input, draft: Draft): Mapping {
  const command = splitArguments(input, 'command');
  const args = splitArguments(input, 'args');
  const mountPath = input.text('volumeMountPath');
  if (mountPath) draft.settings.storage ??= datasetAt(mountPath);
  input.drop(['pvcName'], 'each run makes its own claim');
  input.note("today's MPI operator starts ranks through ssh, so the image needs sshd");
  return {
    name: input.text('name'),
    kind: 'mpijob',
    image: input.text('image'),
    command: [...(command.length ? command : [fillIn("the image's entrypoint, such as mpirun")]), ...args],
    replicas: input.count('replicas') ?? 1,
    gpus: input.count('gpusPerReplica') ?? 1,
  };
}

function tfJob(input: Input, args: string[], replicas: Mapping): Mapping {
  input.note(
    `the command starts with ${TF_RUNNER.join(' ')}, the entrypoint of kubebench's runner images: change it for another image`,
  );
  const roles = Object.entries(replicas).flatMap(([role, count]) => (count ? [[role, { replicas: count }]] : []));
  return { kind: 'tfjob', command: [...TF_RUNNER, ...args], roles: Object.fromEntries(roles), metrics: ['tf-cnn'] };
}

function flatTfJob(input: Input): Mapping {
  const flags = TF_FLAGS.flatMap((flag) => (input.text(flag) === undefined ? [] : `--${flag}=${input.text(flag)}`));
  const replicas = { worker: input.count('num_worker') ?? 1, ps: input.count('num_ps') ?? 1 };
  // tf_cnn_benchmarks counts its CPU devices in num_gpus too.
  const gpus = (input.text('device') ?? 'cpu').toLowerCase() === 'cpu' ? 0 : (input.count('num_gpus') ?? 1);
  return {
    name: input.text('name'),
    image: input.text('image'),
    gpus,
    ...tfJob(input, [...flags, ...splitArguments(input, 'args')], replicas),
  };
}

function nestedTfJob(input: Input, draft: Draft): Mapping {
  const number = (key: string): number | string | undefined => input.count('jobParams', key);
  input.take('jobType');
  draft.settings.namespace ??= input.text('jobParams', 'namespace');
  const gpus = number('numGpus') ?? 0;
  const image = (gpus !== 0 && input.text('jobParams', 'imageGpu')) || input.text('jobParams', 'image');
  const replicas = { chief: number('numMasters'), worker: number('numWorkers') ?? 1, ps: number('numPs') };
  if (replicas.chief) input.note('numMasters became the role chief');
  return {
    name: input.text('jobParams', 'name'),
    image,
    gpus,
    ...tfJob(input, splitArguments(input, 'jobParams', 'args'), replicas),
  };
}

function datasetAt(mountPath: string): Mapping {
  return { data: { type: 'fsx', dataset: fillIn("the dataset's S3 URL, such as s3://bucket/imagenet/"), mountPath } };
}

function formatOf(value: unknown): ((input: Input, draft: Draft) => Mapping) | undefined {
  if (!isMapping(value)) return undefined;
  if ('jobParams' in value) return nestedTfJob;
  if (['num_worker', 'num_ps', 'variable_update'].some((key) => key in value)) return flatTfJob;
  return 'gpusPerReplica' in value || ('image' in value && 'replicas' in value && 'command' in value)
    ? mpiJob
    : undefined;
}

export const isPredecessorJob = (value: unknown): boolean => formatOf(value) !== undefined;

/** One of the predecessor's three job formats. */
export function importPredecessorJob(input: Input, draft: Draft): void {
  const job = formatOf(input.value)?.(input, draft) ?? {};
  const command = JSON.stringify(job.command);
  if (command.includes(DATA_PATH)) draft.settings.storage ??= datasetAt(DATA_PATH);
  if (command.includes('KUBEBENCH_'))
    input.note('the KUBEBENCH_* variables are not set: write results to $EKSBENCH_OUTPUT');
  draft.cluster ??= { nodes: {} };
  draft.experiments.push({
    name: job.name,
    kind: job.kind,
    ...job,
    image: job.image ?? fillIn("the job's image"),
    metrics: job.metrics ?? metricsFor(job, input),
  });
  input.dropRest();
}
