import type { V1Pod } from '@kubernetes/client-node';
import type { JobStatus } from '../../jobs/kind.ts';
import type { JobReplica } from '../../jobs/replicas.ts';
import type { Replica } from '../../metrics/spec.ts';
import type { Case } from '../../plan/plan.ts';
import type { Environment } from '../../results/record.ts';
import type { JobEnd } from '../target.ts';
import type { LogProgress } from './container-log.ts';
import { type KeptEvent, mergeEvents } from './events.ts';

export type Verdict = Pick<JobEnd, 'status' | 'reason' | 'replica'>;

/** The runtimes' reasons for a container whose program could not be run. */
export const START_FAILURES = ['StartError', 'ContainerCannotRun'];

export interface Exit {
  code: number;
  reason: string;
  message: string;
  /** By the node's clock, in whole seconds. */
  at: number;
  seenAt: number;
}

/** One start of a container. */
export interface Attempt extends LogProgress {
  restartCount: number;
  exit?: Exit;
  /** The capture has been told, if this is a restart. */
  announced?: boolean;
  logKept?: boolean;
  /** While the output is being collected. */
  filesKept?: string[];
  outputKept?: boolean;
}

/** A pod that stopped before its workload had ended. */
export interface Loss {
  cause: 'node' | 'eviction' | 'deletion' | 'breakdown';
  reason: string;
  seenAt: number;
}

/** A container whose log is kept, under the name of `replica`. */
export interface SeenContainer {
  replica: Replica;
  container: string;
  attempts: Attempt[];
}

/** A pod, and the container of its workload. */
export interface SeenPod extends SeenContainer {
  uid: string;
  name: string;
  /** The other containers that the user wrote. */
  extras: SeenContainer[];
  hasKeeper: boolean;
  /** No controller made it. */
  standsAlone: boolean;
  restartsInPlace: boolean;
  createdAt: number;
  seenAt: number;
  node?: string;
  facts: Environment;
  loss?: Loss;
  gone?: boolean;
  released?: boolean;
  initLogKept?: boolean;
  /** Its kubelet did not answer when the trial ended. A node is marked as lost only some 50 s after it is. */
  unreachable?: boolean;
  /** Why its output could not be kept. */
  outputProblem?: string;
}

/** All that a watch has learnt of a trial. It is the cursor, so it is plain JSON, and it outlives the pods. */
export interface Ledger {
  /** Oldest first. */
  pods: SeenPod[];
  /** The nodes that have been seen Ready under the trial's pods. */
  nodes: Record<string, Environment>;
  environment: Environment;
  phases: { name: string; at: string }[];
  events: KeptEvent[];
  /** When each present trouble was first seen. */
  troubles: Record<string, number>;
  /** Absent while the job is held for its services. */
  submittedAt?: number;
  runningAt?: number;
  activeAt?: number;
  /** Once there is one, only logs and outputs are still to be collected. */
  verdict?: Verdict;
}

/** A trial at one moment. */
export interface Scene {
  case: Case;
  replicas: JobReplica[];
  ledger: Ledger;
  /** The pods that exist, by name. */
  live: Map<string, V1Pod>;
  /** Undefined until it has been read. */
  job: JobStatus | 'deleted' | undefined;
  /** No other work can be holding the nodes. */
  ownsNodes: boolean;
  launchedAt: number;
  now: number;
}

export const newLedger = (): Ledger => ({ pods: [], nodes: {}, environment: {}, phases: [], events: [], troubles: {} });

/** Masks the free text in a ledger, before it is stored. */
export function maskLedger(ledger: Ledger, mask: (text: string) => string): void {
  // An event that an earlier call masked has been read again since.
  ledger.events = mergeEvents(
    [],
    ledger.events.map((event) => ({ ...event, message: mask(event.message) })),
  );
  if (ledger.verdict?.reason) ledger.verdict.reason = mask(ledger.verdict.reason);
  for (const seen of ledger.pods) {
    if (seen.loss) seen.loss.reason = mask(seen.loss.reason);
    seen.outputProblem &&= mask(seen.outputProblem);
    for (const attempt of containersOf(seen).flatMap(({ attempts }) => attempts)) {
      if (attempt.exit?.message) attempt.exit.message = mask(attempt.exit.message);
      attempt.filesKept &&= attempt.filesKept.map(mask);
    }
  }
}

export const containersOf = (seen: SeenPod): SeenContainer[] => [seen, ...seen.extras];
export const isService = ({ replica }: SeenPod): boolean => replica.role === 'service';
export const exitOf = (seen: SeenPod | undefined): Exit | undefined => seen?.attempts.at(-1)?.exit;
/** Its workload will not run again. */
export const isFinished = (seen: SeenPod): boolean => {
  const exit = exitOf(seen);
  return exit !== undefined && (exit.code === 0 || !seen.restartsInPlace);
};
