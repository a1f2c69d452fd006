import type { RunRef } from '../targets/target.ts';

/** The fence. Once it stands no step starts anything, and since the first writer wins it holds the first real cause. */
export interface Stop {
  /** `finished`: every trial had its turn. `refused`: nothing was started. */
  kind: 'finished' | 'failed' | 'refused' | 'cancelled' | 'skipped';
  reason: string | null;
  /** Epoch milliseconds. */
  at: number;
}

export function readStop(run: RunRef): Promise<Stop | undefined> {
  return run.state.get<Stop>('stop');
}

/** Gives the fence that stands, which may be an earlier one. */
export function stopRun(run: RunRef, kind: Stop['kind'], reason: string | null = null): Promise<Stop> {
  return run.state.create<Stop>('stop', { kind, reason, at: run.world.clock.now() });
}
