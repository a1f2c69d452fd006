import type { Results } from '../results/results.ts';
import type { ClusterAccess, KubeApi } from '../targets/kubernetes/api.ts';
import type { AwsClients } from './aws.ts';
import type { Clock } from './clock.ts';

export interface Log {
  info(message: string, details?: Record<string, unknown>): void;
  warn(message: string, details?: Record<string, unknown>): void;
}

/** Everything outside the program that a step can reach. A Lambda, the CLI and the simulation each supply one. */
export interface World {
  clock: Clock;
  log: Log;
  env: Readonly<Record<string, string | undefined>>;
  aws: AwsClients;
  results: Results;
  /** When this invocation is killed, in epoch milliseconds. Infinity in the CLI. */
  deadline: number;
  connect(access: ClusterAccess): Promise<KubeApi>;
  fetch: typeof fetch;
  /** Runs a program without a shell and gives its standard output. Rejects with its standard error. */
  execute(program: 'helm' | 'kubectl' | 'git', args: string[], env?: Record<string, string>): Promise<string>;
}
