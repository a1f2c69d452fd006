import type { World } from '../runtime/world.ts';
import type { RunMessage } from './messages.ts';
import { runRef } from './run.ts';
import { stopRun } from './stop.ts';

interface Caught {
  Error?: string;
  Cause?: string;
  /** Lambda's own form. */
  errorMessage?: string;
}

/** A cause is text, or JSON from a Lambda or a child execution, which may hold another. */
export function rootCause({ Error: name, Cause, errorMessage }: Caught): string {
  if (errorMessage) return errorMessage;
  try {
    const inner = JSON.parse(Cause ?? '') as Caught & { Status?: string };
    return inner.Status && !inner.Error ? `a pool's execution ended as ${inner.Status}` : rootCause(inner);
  } catch {
    return [name, Cause].filter(Boolean).join(': ') || 'unknown error';
  }
}

/** Raises the fence, so that the other branches end at their next step. */
export async function recordFailureStep<Message extends RunMessage>(
  world: World,
  { error, keep: _, ...message }: Message & { error: Caught; keep?: number; pool?: string },
): Promise<object> {
  const cause = rootCause(error).slice(0, 4000);
  world.log.warn(cause);
  await stopRun(runRef(world, message.runId), 'failed', cause);
  return message;
}
