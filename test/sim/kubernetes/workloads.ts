import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { IDLE, KEEPER, OUTPUT_PATH, RECEIVER } from '../../../lib/jobs/attach.ts';
import { SERVICE_LABEL } from '../../../lib/jobs/names.ts';
import { STAGING_LABEL } from '../../../lib/targets/eks/storage/staging-job.ts';
import { datasetLocation } from '../../../lib/targets/eks/storage/volumes.ts';
import { COMMANDS } from '../../../lib/targets/kubernetes/commands.ts';

const IDLING = { seconds: Infinity, stopSeconds: 0 };
const DRIVER = 'NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build\n';

export const envOf = ({ env = [] }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));

/** Acts out a shell command made of `sleep N`, `echo TEXT` and `exit N`. Anything else in it does nothing. */
function actOut({ command = [], args = [] }) {
  const words = [...command, ...args];
  const script = words[1] === '-c' ? words[2] : words.join(' ');
  const behaviour = { seconds: 0, lines: [] };
  for (const part of script.split(/;|&&|\n/)) {
    const [, verb, rest] = /^\s*(\S*)\s*(.*?)\s*$/.exec(part);
    if (verb === 'sleep') behaviour.seconds += rest === 'infinity' ? Infinity : Number(rest);
    if (verb === 'echo') behaviour.lines.push({ at: behaviour.seconds, text: rest.replace(/^(["'])(.*)\1$/, '$2') });
    if (verb === 'exit') return { ...behaviour, exitCode: Number(rest) };
  }
  return behaviour;
}

/**
 * What containers do. A behaviour is `{seconds, lines, exitCode, reason, message, files, stopSeconds}`: `files` maps
 * paths in $EKSBENCH_OUTPUT to contents, and `message` is the termination message.
 */
export class Workloads {
  /** `{pod, container, at}` for each start of a container that is not one of eksbench's helpers or an add-on. */
  started = [];
  /** The size of an image, in GB. */
  imageGB = (_image) => 0;
  /** Why an image cannot be pulled. */
  pullError = (_image) => undefined;
  /** How long a staging pod takes. */
  datasetSeconds = 60;
  /** Each `{pod, command, stdin?}` that was run in a container. */
  executed = [];
  #scripts = [];

  constructor({ clock, s3 }) {
    Object.assign(this, { clock, s3 });
  }

  /** `(pod, container) => behaviour | undefined`, asked for workloads and staging pods. The newest script wins. */
  script(decide) {
    this.#scripts.unshift(decide);
  }

  behaviourOf(pod, container, runner) {
    const { labels = {}, ownerReferences: [owner] = [] } = pod.metadata;
    const idles = container.command?.at(-1).endsWith(IDLE) || [KEEPER, RECEIVER].includes(container.name);
    if (idles) return IDLING;
    if (!pod.spec.containers.includes(container)) return container.restartPolicy ? IDLING : { seconds: 0 };
    if (labels['eksbench.dev/probe']) return { seconds: 0 };
    const scripted = this.#scripts.reduce((found, decide) => found ?? decide(pod, container), undefined);
    if (labels[STAGING_LABEL]) return { ...this.#staging(container), ...scripted };
    const serves = owner?.apiVersion === 'apps/v1' || labels[SERVICE_LABEL];
    if (serves && !scripted) return IDLING;
    const behaviour = scripted ? { seconds: 0, ...scripted } : actOut(container);
    for (const [path, body] of Object.entries(behaviour.files ?? {})) runner.files.set(`${OUTPUT_PATH}/${path}`, body);
    this.started.push({ pod, container, at: this.clock.now() });
    return behaviour;
  }

  #staging(container) {
    const { DATASET } = envOf(container);
    if (!DATASET || !container.command.at(-1).includes('rclone')) return { seconds: 0 };
    const { bucket, prefix } = datasetLocation(`s3://${DATASET.replaceAll('$$', '$')}`);
    const keys = this.s3.keys(bucket, prefix).filter((key) => !key.endsWith('/'));
    const bytes = keys.reduce((sum, key) => sum + this.s3.buckets.get(bucket).current(key).size, 0);
    return { seconds: this.datasetSeconds, message: JSON.stringify({ count: keys.length, bytes }) };
  }

  exec(runner, container, command, { stdin }) {
    const output = new PassThrough();
    this.#answer(runner, container, command, stdin).then(
      (body) => output.end(body),
      (error) => output.destroy(error),
    );
    return output;
  }

  async #answer(runner, container, command, stdin) {
    const is = (known) => known.join('\0') === command.join('\0');
    this.executed.push({ pod: runner.pod, command, stdin: stdin && (await buffer(stdin)) });
    if (is(COMMANDS.unpackSource) || is(COMMANDS.release)) return container.finish({ exitCode: 0 });
    if (is(COMMANDS.listOutput)) return [...runner.files.keys()].map((path) => `${path}\0`).join('');
    if (is(COMMANDS.read(command[1])) && runner.files.has(command[1])) return runner.files.get(command[1]);
    if (is(COMMANDS.dropPageCache)) return '';
    if (is(COMMANDS.describeGpus) && runner.machine.gpuModel) return `${DRIVER}Model: \t ${runner.machine.gpuModel}\n`;
    throw new Error(`command terminated with exit code 1: ${command.join(' ')}`);
  }
}
