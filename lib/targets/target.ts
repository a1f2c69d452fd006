import type { Readable } from 'node:stream';
import type { Replica } from '../metrics/spec.ts';
import type { Case, InstanceType, Plan, Pool, Trial } from '../plan/plan.ts';
import type { Check, Leftover, TrialRecord } from '../results/record.ts';
import type { RunState } from '../results/run-state.ts';
import type { World } from '../runtime/world.ts';

/** What is known of any run, even one whose plan was never saved. */
export interface RunRef {
  id: string;
  world: World;
  /**
   * Two groups reach the record: `meters/<name>` (a Meter) and `environment/<name>` (an Environment).
   * `environment-of-pool/<pool id>` reaches that pool's trials.
   */
  state: RunState;
}

export interface Run extends RunRef {
  plan: Plan;
  /** The config's absolute path, or its `s3://` URL. */
  config: string;
}

export interface Done {
  status: 'done';
}

/** Call again after `seconds`. `on` tells the user what for. */
export interface Wait {
  status: 'wait';
  seconds: number;
  on: string;
}

export type Progress = Done | Wait;

export const DONE: Done = { status: 'done' };
export const wait = (seconds: number, on: string): Wait => ({ status: 'wait', seconds, on });

/** A pool that will get no nodes gives its trials' status, and the other pools go on. */
export type NodesStarted = Progress | { status: 'no-capacity' | 'failed'; reason: string };

/** A trial, with the case and pool that it belongs to. */
export interface TrialPlan extends Omit<Trial, 'case'> {
  case: Case;
  pool: Pool;
}

/** How a job ended. */
export interface JobEnd extends Pick<TrialRecord, 'phases' | 'restarts' | 'environment'> {
  status: 'succeeded' | 'failed' | 'timed-out' | 'interrupted' | 'no-capacity' | 'cancelled';
  reason?: string;
  /** The first replica to fail. */
  replica?: string;
  /** When the workload itself started and ended, in epoch milliseconds. */
  startedAt?: number;
  endedAt?: number;
  /** For `tasks`: each one's times, in epoch milliseconds. */
  tasks?: { createdAt: number; startedAt: number; endedAt: number }[];
}

/** Takes what a job produces. It parses, masks and stores it, so a target writes none of it itself. */
export interface Capture {
  /** The next bytes of a replica's log. Await it, for back pressure. Stop at a line's end before a hand-over. */
  log(replica: Replica, bytes: Buffer): Promise<void>;
  /** Part of this replica's log is lost for good. */
  gap(replica: Replica, why: string): void;
  /** The replica starts again. Its log goes on, and its metrics start afresh. */
  restart(replica: Replica): void;
  /** A file of the replica's `$EKSBENCH_OUTPUT`. */
  output(replica: Replica, path: string, body: Readable): Promise<void>;
  /** For text from a job or its cluster that goes into a cursor, which is stored as it is. */
  mask(text: string): string;
  /** The trial is not saved until this is written, so nobody need wait for it. */
  file(name: 'manifest.yaml' | 'events', text: string): Promise<void>;
}

export interface Watch {
  capture: Capture;
  /** What the last call handed over. It is saved in one write with the capture's own position. */
  cursor: unknown;
  /** When the job was launched, in epoch milliseconds. */
  launchedAt: number;
  /** Aborts when the call must return its cursor. */
  handOver: AbortSignal;
  /** Aborts when the run is stopping: save what can be saved at once, and end as `cancelled`. */
  stop: AbortSignal;
}

export type Watched = { status: 'running'; cursor: unknown } | { status: 'ended'; end: JobEnd };

/** One look at what a run still holds. */
export type TeardownPass =
  | { status: 'clean' | 'kept-warm' }
  /** `leftovers` includes each listing that failed. */
  | { status: 'remaining'; leftovers: Leftover[]; seconds: number };

export interface Preflight {
  plan: Plan;
  checks: Check[];
}

/**
 * Where a run happens. Every function is safe to repeat, also after being killed halfway, and also beside a copy
 * of itself. A thrown error is retried, unless it is a PermanentError; either way it then fails the run.
 * Each Lambda imports only the functions that its step picks.
 */
export interface Target {
  /** Creates nothing. `replan` plans again with live facts about instance types. */
  preflight(world: World, plan: Plan, replan: (types: InstanceType[]) => Promise<Plan>): Promise<Preflight>;
  /** The control plane and access to it. Pools may start once this is done. */
  createCluster(run: Run): Promise<Progress>;
  startSystemNode(run: Run): Promise<Progress>;
  /** Namespace, add-ons and secrets. Runs beside `startSystemNode`. Jobs may launch once this is done. */
  installAddons(run: Run): Promise<Progress>;
  /** Runs beside `createCluster`. */
  createStorage(run: Run): Promise<Progress>;
  /** Called once `createCluster` and `createStorage` are done. Pools that use storage wait for it. */
  stageDataset(run: Run): Promise<Progress>;
  /** Done when all of the pool's machines are launched; they may still be booting. */
  startNodes(run: Run, pool: Pool): Promise<NodesStarted>;
  /** Every value that this run's jobs can have been given, for masking. Called only if the plan has secrets. */
  secretValues(run: Run): Promise<string[]>;
  /** `ended` is for a job that will never run, such as one that the cluster rejects. */
  launchJob(run: Run, trial: TrialPlan, capture: Capture): Promise<Progress | { status: 'ended'; end: JobEnd }>;
  /** Streams logs and enforces the case's timeouts. Before `ended`, all logs and outputs are in the capture. */
  watchJob(run: Run, trial: TrialPlan, watch: Watch): Promise<Watched>;
  /** Called once the trial's end is saved. The next trial must find the nodes free. */
  removeJob(run: Run, trial: TrialPlan): Promise<void>;
  /** Stops the billing of all but `keep` of the pool's nodes, without waiting for them to go. */
  releaseNodes(run: Run, pool: Pool, keep: number): Promise<void>;
  /** Removes the run from a cluster that is to be kept warm. If this fails, the cluster is not kept. */
  clearCluster(run: Run): Promise<Progress>;
  /** Deletes what can be deleted now, carrying on past errors. `succeeded` allows a cluster to be kept warm. */
  teardown(run: RunRef, options: { succeeded: boolean }): Promise<TeardownPass>;
}
