import type { World } from '../runtime/world.ts';
import { onExecutionEnded } from '../steps/recover.ts';

export interface ExecutionEvent {
  detail: { name: string; status: 'ABORTED' | 'TIMED_OUT' | 'FAILED' };
}

/** A recovery that fails is left to the sweep: answering its end with another would never stop. */
export async function executionEnded(world: World, { detail: { name, status } }: ExecutionEvent): Promise<void> {
  if (!/-recover-\d+$/.test(name)) await onExecutionEnded(world, { runId: name, status });
}
