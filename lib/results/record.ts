import type { Direction, Metric, Scope } from '../metrics/spec.ts';
import type { KindName, Price, Scalar, TargetName } from '../plan/plan.ts';

export const FORMAT_VERSION = 1;

export type RunStatus = 'running' | 'succeeded' | 'failed' | 'cancelled' | 'skipped';
export type TeardownStatus = 'pending' | 'clean' | 'kept-warm' | 'leaked';
export type TrialStatus =
  | 'pending'
  | 'running'
  | 'succeeded'
  | 'failed'
  | 'timed-out'
  | 'invalid'
  | 'no-capacity'
  | 'interrupted'
  | 'cancelled'
  | 'skipped';

/** `runs/<id>/run.json`. Times are ISO 8601. */
export interface RunRecord {
  formatVersion: number;
  id: string;
  name: string;
  target: TargetName;
  trigger: string;
  status: RunStatus;
  /** The first real cause, when the run did not succeed. */
  reason: string | null;
  /** True when the config or the preflight refused the run, so that nothing was started. */
  refused?: boolean;
  startedAt: string;
  endedAt: string | null;
  params: Record<string, Scalar>;
  notes: string[];
  checks: Check[];
  phases: Phase[];
  environment: Environment;
  trials: TrialRecord[];
  cases: CaseSummary[];
  expectations: ExpectationResult[];
  /** The user has accepted this run's regressions as the new baseline. */
  accepted?: boolean;
  cost: Cost | null;
  teardown: Teardown;
}

/** `runs/<id>/trials/<trial id>/trial.json`. */
export interface TrialRecord {
  id: string;
  case: string;
  experiment: string;
  params: Record<string, Scalar>;
  repeat: number;
  warmup: boolean;
  kind: KindName;
  pool: string;
  instanceType: string | null;
  nodeCount: number;
  /** Compute replicas, and their GPUs in total. */
  replicas: number;
  gpus: number;
  status: TrialStatus;
  reason: string | null;
  failure?: { replica: string; lastLines: string[] };
  /** Parts of logs that are lost. Metrics from those logs are not trusted. */
  gaps?: string[];
  startedAt: string | null;
  endedAt: string | null;
  /** The states that the job went through. */
  phases?: { name: string; at: string }[];
  /** Restarts that the user allowed. */
  restarts?: number;
  metrics: Record<string, Metric>;
  environment?: Environment;
  /** An estimate: its nodes' hourly price, and that over its duration. */
  cost?: { usdPerHour: number; usd: number };
}

export interface Check {
  name: string;
  status: 'passed' | 'failed' | 'not-made';
  detail: string;
}

export interface Phase {
  /** A step's name, such as `create-cluster`. */
  name: string;
  pool?: string;
  startedAt: string;
  endedAt: string | null;
}

/** Flat facts: instanceType, zone, ami, kubernetes, driver, gpu, image, imageDigest, commit, `addon:<name>`, … */
export type Environment = Record<string, string>;

/** Something that bills by the hour from `startedAt`. */
export interface Meter {
  what: string;
  pool?: string;
  count: number;
  /** For one of `count`. */
  price: Price;
  startedAt: string;
  endedAt: string | null;
}

export interface Cost {
  estimate: true;
  usd: number;
  items: (Meter & { usd: number })[];
}

export interface Leftover {
  type: string;
  id: string;
  detail?: string;
}

export interface Teardown {
  status: TeardownStatus;
  leftovers: Leftover[];
}

/** A case's statistics, over its succeeded trials that are not warm-ups. */
export interface CaseSummary {
  case: string;
  /** Identifies the case across runs. */
  series: string;
  experiment: string;
  params: Record<string, Scalar>;
  instanceType: string | null;
  nodeCount: number;
  environment: Environment;
  metrics: Record<string, MetricSummary>;
}

export interface MetricSummary {
  unit: string;
  better: Direction | null;
  per: Scope;
  samples: number[];
  median: number;
  mean: number;
  stddev: number | null;
  /** 95%, for the mean. */
  interval: [number, number] | null;
  scalingEfficiency?: number;
  costPerUnit?: { usd: number; per: string };
}

export interface ExpectationResult {
  case: string;
  metric: string;
  rule: 'min' | 'max' | 'maxRegression';
  status: 'passed' | 'failed' | 'forming' | 'no-data';
  detail: string;
}

/** A row of `list`. */
export interface RunSummary
  extends Pick<RunRecord, 'id' | 'name' | 'target' | 'trigger' | 'status' | 'reason' | 'startedAt' | 'endedAt'> {
  trials: { total: number; succeeded: number };
  teardown: TeardownStatus;
  usd: number | null;
}

/** One case of one run, as history keeps it. */
export interface SeriesPoint extends CaseSummary {
  runId: string;
  name: string;
  target: TargetName;
  runStatus: RunStatus;
  startedAt: string;
  /** Metrics whose `expect` failed in this run. */
  failed: string[];
  accepted: boolean;
}
