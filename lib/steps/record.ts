import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { judge } from '../analysis/expect.ts';
import { loadHistory } from '../analysis/history.ts';
import { summarizeCases } from '../analysis/summary.ts';
import type { Plan } from '../plan/plan.ts';
import { costOf } from '../results/cost.ts';
import { stateKey } from '../results/layout.ts';
import {
  FORMAT_VERSION,
  type Meter,
  type Phase,
  type RunRecord,
  type Teardown,
  type TrialRecord,
} from '../results/record.ts';
import { currentTrials, hasEnded, readRun, readTrial } from '../results/runs.ts';
import type { RunRef } from '../targets/target.ts';
import { concludeTrial, runEnvironment } from './conclude.ts';
import { findPlanned, type Header, type LoadedRun, trialPlans } from './run.ts';
import type { Stop } from './stop.ts';
import { endNote, PROGRESS, readProgress } from './trial-progress.ts';
import { pendingTrial } from './trial-record.ts';

export function openingRecord(id: string, header: Header, plan?: Plan): RunRecord {
  const { name, target, trigger, startedAt, notes, checks } = header;
  return {
    formatVersion: FORMAT_VERSION,
    ...{ id, name, target, trigger, status: 'running', reason: null, startedAt, endedAt: null },
    ...{ params: plan?.params ?? {}, notes, checks, phases: [], environment: {} },
    trials: plan ? trialPlans(plan).map(pendingTrial) : [],
    cases: [],
    expectations: [],
    cost: null,
    teardown: { status: 'pending', leftovers: [] },
  };
}

/** Every trial with a final status. One that ended but was never copied still gets its numbers. */
async function finalTrials(run: LoadedRun, stop: Stop): Promise<TrialRecord[]> {
  const plans = trialPlans(run.plan);
  const { blobs } = run.world.results;
  const [trials, launched] = await Promise.all([
    currentTrials(blobs, run.id, plans.map(pendingTrial)),
    // A launch that died between its two writes leaves a trial that runs and still reads as pending.
    blobs.children(stateKey(run.id, `${PROGRESS}/`)).then((ids) => new Set(ids)),
  ]);
  const settle = async (trial: TrialRecord, index: number): Promise<TrialRecord> => {
    const plan = plans[index];
    if (hasEnded(trial) || !plan) return trial;
    if (trial.status === 'pending' && !launched.has(trial.id))
      return { ...trial, status: 'skipped', reason: 'the run stopped before its turn' };
    // A poller may still be alive. Whoever writes the end note first decides the outcome for both.
    const latest = (await readProgress(run, trial.id)) ?? { launchedAt: stop.at };
    const decided = await run.state.create(endNote(trial.id), latest);
    const saved = await readTrial(blobs, run.id, trial.id);
    return saved && hasEnded(saved) ? saved : concludeTrial(run, plan, decided);
  };
  return pMap(trials, settle, { concurrency: 8 });
}

function statusOf(stop: Stop, trials: TrialRecord[]): Pick<RunRecord, 'status' | 'reason' | 'refused'> {
  if (stop.kind === 'refused') return { status: 'failed', reason: stop.reason, refused: true };
  if (stop.kind !== 'finished') return { status: stop.kind, reason: stop.reason };
  const bad = trials.filter(({ status }) => status !== 'succeeded');
  const endOf = ({ endedAt }: TrialRecord): number => (endedAt ? Date.parse(endedAt) : stop.at);
  const [cause] = bad.toSorted((a, b) => endOf(a) - endOf(b));
  if (!cause) return { status: 'succeeded', reason: null };
  const others = bad.length > 1 ? ` (and ${bad.length - 1} more did not succeed)` : '';
  return { status: 'failed', reason: `trial ${cause.id} ${cause.status}: ${cause.reason}${others}` };
}

async function analysed(run: LoadedRun, record: RunRecord): Promise<RunRecord> {
  const summarized = { ...record, cases: summarizeCases(record) };
  const rules = Object.fromEntries(run.plan.cases.map(({ id, expect }) => [id, expect]));
  const judged = summarized.cases.filter(({ case: id }) => rules[id]?.some((rule) => rule.maxRegression !== undefined));
  const history = await loadHistory(run.world.results.index, { ...summarized, cases: judged });
  return { ...summarized, expectations: judge(summarized, rules, history) };
}

/** The record of a run that has stopped, from its notes and its trials' files. */
export async function closingRecord(ref: RunRef, stop: Stop): Promise<RunRecord> {
  const { world, state, id } = ref;
  const [run, header, saved, phases, meters, environment, teardown] = await Promise.all([
    findPlanned(world, id),
    state.get<Header>('header'),
    readRun(world.results.blobs, id),
    state.all<Phase>('phases'),
    state.all<Meter>('meters'),
    runEnvironment(ref),
    state.get<Teardown>('teardown'),
  ]);
  const endedAt = new Date(stop.at).toISOString();
  const unknown: Header = { name: id, target: 'eks', trigger: 'unknown', startedAt: endedAt, checks: [], notes: [] };
  const trials = run ? await finalTrials(run, stop) : [];
  const fresh: RunRecord = {
    ...openingRecord(id, header ?? unknown, run?.plan),
    ...statusOf(stop, trials),
    endedAt,
    trials,
  };

  // A verdict is given once: history may have changed since, and the user may have accepted the run.
  const stands =
    saved && saved.status !== 'running' && isDeepStrictEqual(saved.trials, JSON.parse(JSON.stringify(trials)));
  const record = stands ? saved : run ? await analysed(run, fresh) : fresh;
  return {
    ...record,
    environment,
    phases: phases.sort((a, b) => a.startedAt.localeCompare(b.startedAt)),
    cost: meters.length > 0 ? costOf(meters, world.clock.now()) : null,
    teardown: teardown ?? fresh.teardown,
  };
}
