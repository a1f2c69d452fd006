import type { TargetName } from '../plan/plan.ts';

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
