import { cpSync, existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { choices } from '../config/suggest.ts';
import { InputError } from '../runtime/errors.ts';
import { EXIT, print, printJson } from './output.ts';

/** Both lib/cli/ and the bundle's dist/cli/ are two levels below the package. */
const EXAMPLES = fileURLToPath(new URL('../../examples/', import.meta.url));
const CONFIG = 'eksbench.yaml';
const PYTORCH = { workload: 'pytorch/workload' };

interface Starter {
  question: string;
  config: string;
  /** What else to write, and the example that each comes from. */
  files?: Record<string, string>;
}

export const STARTERS = new Map<string, Starter>([
  [
    'local',
    {
      question: 'Does training scale to two processes? Needs only Node.',
      config: 'local-training/eksbench.yaml',
      files: { 'train.mjs': 'local-training/train.mjs' },
    },
  ],
  [
    'pytorch',
    { question: 'The same with PyTorch, on this machine or in a cluster.', config: 'pytorch/cpu.yaml', files: PYTORCH },
  ],
  [
    'first-run',
    {
      question: 'Does it work in my AWS account? One GPU, capped at $5.',
      config: 'pytorch/first-run.yaml',
      files: PYTORCH,
    },
  ],
  ['nccl', { question: "Did last night's AMI slow the network?", config: 'nccl-nightly.yaml' }],
  [
    'shootout',
    {
      question: 'Which instance type trains most cheaply, and does it scale?',
      config: 'pytorch/shootout.yaml',
      files: PYTORCH,
    },
  ],
  [
    'storage',
    { question: 'Are the GPUs waiting for data on FSx or EFS?', config: 'pytorch/storage.yaml', files: PYTORCH },
  ],
  [
    'tensorflow',
    {
      question: 'Do parameter servers run as fast on Volcano as on Kubeflow?',
      config: 'tensorflow/eksbench.yaml',
      files: { workload: 'tensorflow/workload' },
    },
  ],
  ['tasks', { question: 'How many short tasks a second can a cluster run?', config: 'task-throughput.yaml' }],
  ['vllm', { question: 'What throughput and latency does vLLM give?', config: 'vllm.yaml' }],
  [
    'ci',
    {
      question: 'Did this commit slow training? With a GitHub Actions workflow.',
      config: 'ci/eksbench.yaml',
      files: { ...PYTORCH, '.github/workflows/benchmark.yml': 'ci/workflow.yml' },
    },
  ],
]);

export async function main([chosen, folder = '.']: string[], options: { json?: boolean }): Promise<number> {
  const name = chosen?.toLowerCase() ?? 'local';
  const starter = STARTERS.get(name);
  if (!starter) throw new InputError(`There is no starter "${chosen}". ${choices(name, [...STARTERS.keys()])}`);
  if (statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw new InputError(`${folder} is a file. Name a folder.`);
  const copies = Object.entries({ [CONFIG]: starter.config, ...starter.files }).map(([to, from]) => ({
    from: join(EXAMPLES, from),
    to: join(folder, to),
  }));
  const taken = copies.filter(({ to }) => existsSync(to)).map(({ to }) => to);
  if (taken.length) {
    throw new InputError(
      `Nothing was written, so as not to replace ${taken.join(', ')}. Name a new folder: eksbench init ${name} FOLDER`,
    );
  }
  for (const { from, to } of copies)
    cpSync(from, to, { recursive: true, filter: (path) => !path.endsWith('__pycache__') });

  const files = copies.map(({ to }) => to);
  if (options.json) printJson({ starter: name, files });
  else {
    print(`Wrote ${files.join(', ')}.\nNext: eksbench plan ${files[0]}, then eksbench run ${files[0]}`);
    const menu = [...STARTERS].map(([each, { question }]) => `  ${each.padEnd(12)}${question}`);
    if (!chosen) print(`\nFor another question, run eksbench init STARTER [FOLDER]:\n${menu.join('\n')}`);
  }
  return EXIT.ok;
}
