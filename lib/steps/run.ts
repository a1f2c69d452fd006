import { parse } from 'node:path';
import { laneCount } from '../plan/lanes.ts';
import type { Plan, TargetName } from '../plan/plan.ts';
import type { Check } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { RunState } from '../results/run-state.ts';
import { timestamp } from '../runtime/clock.ts';
import { PermanentError } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import type { Run, RunRef, TrialPlan } from '../targets/target.ts';
import type { Lane, RunRequest } from './messages.ts';

/** The note `header`: what a record needs even if the run never gets a plan. */
export interface Header {
  name: string;
  target: TargetName;
  trigger: string;
  startedAt: string;
  checks: Check[];
  notes: string[];
}

/** Until the config has been read, a run is named after its file. */
export function firstHeader(world: World, { config, trigger }: RunRequest, target: TargetName): Header {
  return { name: parse(config).name, target, trigger, startedAt: timestamp(world.clock), checks: [], notes: [] };
}

/** The note `plan`, written once, when the run is let in. */
export interface Admission {
  plan: Plan;
  config: string;
  /** When its clocks started, in epoch milliseconds. */
  startedAt: number;
  /** The account has so few Lambdas that pollers must take turns, to leave room for teardown. */
  briefPolls: boolean;
}

/** With `briefPolls`, a step that has held its Lambda for this long makes way for a pause. */
export const BRIEF_POLL_MS = 20_000;
export const BRIEF_PAUSE_SECONDS = 10;

export interface LoadedRun extends Run, Admission {
  /** Keeps what cannot change any more for as long as this process lives. */
  once<Value>(name: string, make: () => Promise<Value>): Promise<Value>;
}

const RUNS_REMEMBERED = 8;
const memories = new WeakMap<Results, Map<string, Map<string, unknown>>>();

function memoryOf(world: World, runId: string): Map<string, unknown> {
  const runs = memories.get(world.results) ?? new Map<string, Map<string, unknown>>();
  memories.set(world.results, runs);
  const memory = runs.get(runId) ?? new Map<string, unknown>();
  runs.set(runId, memory);
  if (runs.size > RUNS_REMEMBERED) runs.delete(runs.keys().next().value as string);
  return memory;
}

export function runRef(world: World, id: string): RunRef {
  return { id, world, state: new RunState(world.results.blobs, id) };
}

/** Undefined for a run that was never let in. */
export async function findPlanned(world: World, runId: string): Promise<LoadedRun | undefined> {
  const run = runRef(world, runId);
  const memory = memoryOf(world, runId);
  const once = async <Value>(name: string, make: () => Promise<Value>): Promise<Value> => {
    if (memory.get(name) === undefined) memory.set(name, await make());
    return memory.get(name) as Value;
  };
  const admission = await once('plan', () => run.state.get<Admission>('plan'));
  return admission && { ...run, ...admission, once };
}

export async function loadRun(world: World, runId: string): Promise<LoadedRun> {
  const run = await findPlanned(world, runId);
  if (!run) throw new PermanentError(`run ${runId} has no saved plan`);
  return run;
}

export function trialPlans({ pools, cases, trials }: Plan): TrialPlan[] {
  const poolsById = new Map(pools.map((pool) => [pool.id, pool]));
  const casesById = new Map(cases.map((entry) => [entry.id, entry]));
  return trials.flatMap((trial) => {
    const entry = casesById.get(trial.case);
    const pool = entry && poolsById.get(entry.pool);
    return entry && pool ? [{ ...trial, case: entry, pool }] : [];
  });
}

export function lanesOf(runId: string, plan: Plan): Lane[] {
  return plan.pools.flatMap((pool) =>
    Array.from({ length: laneCount(plan, pool) }, (_, slot) => ({ runId, pool: pool.id, slot })),
  );
}

/** A pool's trials are dealt out to its lanes in turn. */
export function laneTrials(run: LoadedRun, { pool, slot }: Lane): Promise<TrialPlan[]> {
  return run.once(`lane/${pool}/${slot}`, async () =>
    trialPlans(run.plan)
      .filter((trial) => trial.pool.id === pool)
      .filter((_, index) => index % run.plan.parallel === slot),
  );
}

export async function trialAt(run: LoadedRun, lane: Lane & { position: number }): Promise<TrialPlan> {
  const trial = (await laneTrials(run, lane))[lane.position];
  if (!trial) throw new PermanentError(`pool ${lane.pool} has no trial number ${lane.position}`);
  return trial;
}
