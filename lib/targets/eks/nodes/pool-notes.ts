import type { InstanceType, Pool, PoolNodes } from '../../../plan/plan.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { RunRef } from '../../target.ts';
import { shortHash } from '../tags.ts';

/** One try at getting a pool's nodes, in one zone. Each is written once, so copies of a step agree on them. */
export interface Attempt {
  number: number;
  zone: string;
  /** It waits for the run's earlier instances to shut down, since until then they count against quotas. */
  patient: boolean;
  /** When the first attempt began, and when this one may, in epoch milliseconds. */
  since: number;
  notBefore: number;
  /** The latest failure in each zone. */
  failures: Record<string, string>;
  /** Set when there is nothing more to try. */
  end?: 'no-capacity' | 'refused';
}

/** The instances that a pool got. */
export interface Fleet {
  attempt: number;
  instances: string[];
}

/** What is left of a fleet that has shed nodes. */
export interface Kept {
  count: number;
  gone: string[];
}

/** The instances that a trial could use, and which of them stand in for lost ones. */
export interface TrialNodes {
  instances: string[];
  replacements: string[];
}

export const POOL_NOTES = {
  attempts: (pool: string): string => `pools/${pool}/attempts`,
  refusedSince: (pool: string, attempt: number): string => `pools/${pool}/refusals/${attempt}`,
  fleet: (pool: string): string => `pools/${pool}/fleet`,
  kept: (pool: string): string => `pools/${pool}/kept`,
  /** Instances that ended by themselves. Kubernetes calls them Ready for most of a minute longer. */
  lost: (pool: string): string => `pools/${pool}/lost`,
  /** The pool has already made a trial wait for as long as is allowed. */
  overdue: (pool: string): string => `pools/${pool}/overdue`,
  pulled: (pool: string): string => `pools/${pool}/pulled`,
  waitingSince: (pool: string, trial: string): string => `pools/${pool}/waits/${trial}`,
  trialNodes: (pool: string, trial: string): string => `pools/${pool}/trials/${trial}`,
};

/** It holds the run too, because a warm cluster serves several. */
export const nodeGroupName = (run: RunRef, pool: string, attempt: number): string =>
  `${shortHash(run.id)}-${pool}-${attempt}`;

export type CheckedNodes = PoolNodes & { hardware: InstanceType };

export function nodesOf({ id, nodes }: Pool): CheckedNodes {
  if (!nodes?.hardware) throw new PermanentError(`pool ${id} has no instance type that the preflight has checked`);
  return { ...nodes, hardware: nodes.hardware };
}
