import type { Results } from '../../results/results.ts';
import type { RunRef } from '../target.ts';

/** Which cluster a run uses. It is saved before that cluster is created, and the first writer wins. */
export interface ClusterChoice {
  name: string;
  /** True for a warm cluster that an earlier run created. */
  claimed: boolean;
  /** Epoch milliseconds. */
  chosenAt: number;
  /** When it was last about to be asked for. */
  requestedAt?: number;
}

/** What later steps need to know of the cluster. It exists once `createCluster` is done, and never changes. */
export interface ClusterNote {
  name: string;
  version: string;
  endpoint: string;
  /** Base64, as EKS gives it. */
  certificateAuthority: string;
  serviceCidr: string;
  /** The cluster security group, which every node holds. */
  securityGroupId: string;
  /** When access was granted, in epoch milliseconds. */
  readyAt: number;
}

/** Proof that the cluster holds no object of the run. Without it no cluster is kept warm. */
export interface Cleared {
  cluster: string;
  /** Epoch milliseconds. */
  keepUntil: number;
}

export const CHOICE_NOTE = 'cluster-choice';
export const CLUSTER_NOTE = 'cluster';
export const CLEARED_NOTE = 'cluster-cleared';

const known = new WeakMap<Results, Map<string, ClusterNote>>();

export async function clusterOf(run: RunRef): Promise<ClusterNote> {
  const notes = known.get(run.world.results) ?? new Map<string, ClusterNote>();
  known.set(run.world.results, notes);
  const note = notes.get(run.id) ?? (await run.state.get<ClusterNote>(CLUSTER_NOTE));
  if (!note) throw new Error(`run ${run.id} has no cluster yet`);
  notes.set(run.id, note);
  return note;
}
