import { readFileSync } from 'node:fs';
import { shared } from '../shared.ts';
import { planOf } from './samples.ts';

const image = 'registry.example.com/train:1';

/** Each real job manifest, with what a user must add to run it. */
export const INPUTS = {
  'mpijob-nccl-tests.yaml': { image },
  'trainjob-multi-node.yaml': {},
  'volcano-tf-benchmark.yaml': {},
  'pytorchjob-llama-fsdp.yaml': {
    vars: { NUM_NODES: 2, IMAGE_URI: image, GPU_PER_NODE: 8, EFA_PER_NODE: 32 },
    secrets: ['HF_TOKEN'],
  },
};

export const fixedSize = (text) => text.replace(/(m(?:in|ax)Replicas): \d+/g, '$1: $NUM_NODES');

export function planInput(file, { edit = fixedSize, settings = {}, experiment = INPUTS[file] } = {}) {
  const files = { [file]: edit(readFileSync(shared('inputs', file), 'utf8')) };
  const secrets = { HF_TOKEN: settings.cluster ? { secretsManager: 'eksbench/hf' } : { env: 'HF_TOKEN' } };
  return planOf({ manifest: file, ...experiment }, { secrets, ...settings }, files);
}
