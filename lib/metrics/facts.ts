import type { Environment } from '../results/record.ts';
import type { Follower } from './lines.ts';

/** Programs introduce themselves when they start, so the rest of a long log is spared the search. */
export const FACTS_WITHIN_BYTES = 4 << 20;

/** Each takes only a version or a model's name, so no other text of a log can reach the state. */
const FACTS = Object.entries({
  nccl: /NCCL version (\d+\.\d+\.\d+)\+/,
  'aws-ofi-nccl': /NET\/OFI (?:Using|Initializing) aws-ofi-nccl (\d+\.\d+\.\d+)/,
  driver: /Driver Version ?: (\d{3}\.\d+(?:\.\d+)?)/,
  gpu: /(?:[\da-f]\]|GPU \d+:|name:|\| +\d+) +((?:NVIDIA|Tesla) [A-Z]{1,2}\d{1,3}[A-Z]?(?:[ -](?:SXM\d?|PCI[eE]|NVL|\d{2,3}GB|HBM\de?))*)(?![\w.-])/,
});

export const facts: Follower<Environment> = {
  needles: ['NCCL version ', 'aws-ofi-nccl ', 'Driver Version', 'NVIDIA ', 'Tesla '],
  read(state: Environment, line: string): void {
    for (const [name, fact] of FACTS) {
      const value = state[name] ?? fact.exec(line)?.[1];
      if (value) state[name] = value;
    }
  },
};
