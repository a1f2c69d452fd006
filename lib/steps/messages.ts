import type { TargetName } from '../plan/plan.ts';
import type { Progress } from '../targets/target.ts';

/** The input of the run machine. */
export interface RunRequest {
  runId: string;
  /** The config's absolute path, or its `s3://` URL. */
  config: string;
  /** The S3 version that was dropped. */
  version?: string;
  trigger: string;
  target?: TargetName;
  set?: Record<string, string>;
}

/** The other input of the run machine: only publish and tear down this run, whose own execution is gone. */
export interface RecoveryRequest {
  runId: string;
  recover: true;
}

/** One sequence of trials on a pool, and the input of the pool machine. A pool has `parallel` of them. */
export interface Lane {
  runId: string;
  pool: string;
  slot: number;
}

export interface RunMessage {
  runId: string;
}

/** A step's answer, which is the next step's input. `stop` means that the run is stopping or the lane has ended. */
export type Answer<Message> = Message & (Progress | { status: 'stop' });

export interface LaneMessage extends Lane {
  /** How many of the lane's trials are done. */
  position: number;
  /** Steps taken in this execution, so that it can hand over before its history is full. */
  steps: number;
  /** Present when the pool has more nodes than the trials to come need. */
  keep?: number;
}

/** The lane's message for the next step, without what the last step answered. */
export function onward({ runId, pool, slot, position, steps }: LaneMessage): LaneMessage {
  return { runId, pool, slot, position, steps: steps + 1 };
}
