import type { Pool } from '../../../plan/plan.ts';
import type { RunRef } from '../../target.ts';
import { type Fleet, type Kept, POOL_NOTES } from './pool-notes.ts';
import type { NodeState } from './readiness.ts';

/** The nodes that a pool should have by now, from its notes. */
export interface Roster {
  count: number;
  /** The instances that it started with, and those that it has given up since. */
  original: string[];
  shed: string[];
  /** It has already made a trial wait for as long as is allowed. */
  overdue: boolean;
  /** Leaves out the nodes whose instances are known to be gone. */
  present(nodes: NodeState[]): NodeState[];
  usableOf(nodes: NodeState[]): NodeState[];
}

export async function readRoster({ state }: RunRef, pool: Pool): Promise<Roster> {
  const [fleet, kept, lost = [], overdue] = await Promise.all([
    state.get<Fleet>(POOL_NOTES.fleet(pool.id)),
    state.get<Kept>(POOL_NOTES.kept(pool.id)),
    state.get<string[]>(POOL_NOTES.lost(pool.id)),
    state.get<string[]>(POOL_NOTES.overdue(pool.id)),
  ]);
  const shed = kept?.gone ?? [];
  const gone = new Set([...shed, ...lost]);
  const present = (nodes: NodeState[]): NodeState[] => nodes.filter(({ instance }) => !gone.has(instance));
  return {
    count: kept?.count ?? pool.count,
    original: fleet?.instances ?? [],
    shed,
    overdue: overdue !== undefined,
    present,
    usableOf: (nodes) => present(nodes).filter(({ problem }) => !problem),
  };
}
