import { stripVTControlCharacters } from 'node:util';
import pMap from 'p-map';
import type { CaptureState } from '../capture/capture.ts';
import type { LogState } from '../capture/replica-log.ts';
import { replicasOf, sharesWork } from '../jobs/replicas.ts';
import { evaluateMetrics } from '../metrics/evaluate.ts';
import { usdFor } from '../results/cost.ts';
import { chainOf, listParts, logKey } from '../results/log-parts.ts';
import type { Environment, TrialRecord } from '../results/record.ts';
import { sha256Of } from '../runtime/hash.ts';
import type { JobEnd, RunRef, TrialPlan } from '../targets/target.ts';
import type { LoadedRun } from './run.ts';
import { readStop } from './stop.ts';
import type { TrialProgress } from './trial-progress.ts';
import { pendingTrial, saveTrial } from './trial-record.ts';

const LAST_LINES = 20;
const LONGEST_COMMAND = 200;

export async function runEnvironment(run: RunRef): Promise<Environment> {
  return Object.assign({}, ...(await run.state.all<Environment>('environment')));
}

function poolEnvironment(run: LoadedRun, pool: string): Promise<Environment> {
  return run.once(`environment/${pool}`, async () =>
    Object.assign({}, ...(await Promise.all([runEnvironment(run), run.state.get(`environment-of-pool/${pool}`)]))),
  );
}

/** Joins each replica's parts into its log, and gives the keys of the parts. */
async function joinLogs(run: RunRef, trialId: string, { end, capture }: TrialProgress): Promise<string[]> {
  const { blobs } = run.world.results;
  const inParts = capture?.logs.filter(({ stored }) => stored > 0) ?? [];
  if (end && inParts.length === 0) return [];
  const parts = await listParts(blobs, run.id, trialId);
  const join = async ([replica, size]: [string, number | undefined]): Promise<void> => {
    const chain = chainOf(parts.get(replica) ?? [], size);
    const found = chain.reduce((sum, part) => sum + part.size, 0);
    if (size !== undefined && found !== size)
      throw new Error(`the log of ${replica} has ${found} of its ${size} bytes`);
    await blobs.join(logKey(run.id, trialId, replica), chain);
  };
  const sizes: [string, number | undefined][] = end
    ? inParts.map(({ replica, stored }) => [replica.name, stored])
    : [...parts.keys()].map((replica) => [replica, undefined]);
  await pMap(sizes, join, { concurrency: 8 });
  return [...parts.values()].flat().map(({ key }) => key);
}

function lastLines(tail: string): string[] {
  const lines = stripVTControlCharacters(tail).split(/[\r\n]+/);
  return lines.filter((line) => line.trim()).slice(-LAST_LINES);
}

/** The status and numbers of a job that has ended. One that exited 0 without trustworthy numbers is invalid. */
function outcomeOf(
  { case: entry }: TrialPlan,
  end: JobEnd,
  { logs, files }: CaptureState,
): Pick<TrialRecord, 'status' | 'reason' | 'metrics' | 'failure' | 'environment' | 'gaps'> {
  // The lead first. A replica that printed nothing is listed too, or a sum across replicas would hide it.
  const byName = new Map(logs.map((log) => [log.replica.name, log]));
  const expected = replicasOf(entry.job).map(
    ({ name, role, index }): LogState =>
      byName.get(name) ?? { replica: { name, role, index }, stored: 0, reader: undefined, tail: '' },
  );
  const ordered = [...new Set([...expected, ...logs])];
  const lost = ordered.flatMap(({ replica, gap }) => (gap ? [`${replica.name}: ${gap}`] : []));
  const blamed =
    ordered.find(({ replica }) => replica.name === end.replica) ??
    (end.replica ? undefined : ordered.find(({ tail }) => tail));
  const evidence = {
    gaps: lost.length > 0 ? lost : undefined,
    failure:
      blamed || end.replica
        ? { replica: blamed?.replica.name ?? `${end.replica}`, lastLines: lastLines(blamed?.tail ?? '') }
        : undefined,
  };
  if (end.status !== 'succeeded')
    return { ...evidence, status: end.status, reason: end.reason ?? end.status, metrics: {} };

  const { metrics, problems, environment } = evaluateMetrics({
    specs: entry.metrics,
    logs: ordered.map(({ replica, reader, gap }) => ({ replica, saved: reader, gap })),
    files,
    needsEfa: entry.efaDevices > 0 && entry.nodeCount > 1 && entry.gpuResource === 'nvidia.com/gpu',
    tasks: end.tasks,
    sharesWork: (role) => sharesWork(entry.job, role),
  });
  if (problems.length > 0)
    return { ...evidence, status: 'invalid', reason: problems.join('; '), metrics: {}, environment };
  return { gaps: evidence.gaps, status: 'succeeded', reason: null, metrics, environment };
}

/** So that history shows a new image or command as a change. */
function workloadFacts({ plan }: LoadedRun, { case: { job } }: TrialPlan): Environment {
  const joined = (values: unknown[]): string => [...new Set(values.filter(Boolean))].join('; ');
  const command = joined(job.roles.map((role) => [role.command].flat().join(' ').trim()));
  const digest = sha256Of(command).slice(0, 8);
  const facts = {
    image: plan.target === 'local' ? '' : joined(job.roles.map(({ image }) => image)),
    command: command.length > LONGEST_COMMAND ? `${command.slice(0, LONGEST_COMMAND)}… (${digest})` : command,
  };
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value));
}

/** Turns a launched trial into its record. Without an end, the run stopped while nothing was watching it. */
export async function concludeTrial(run: LoadedRun, trial: TrialPlan, progress: TrialProgress): Promise<TrialRecord> {
  const end: JobEnd = progress.end ?? { status: 'cancelled' };
  const [parts, environment, stop] = await Promise.all([
    joinLogs(run, trial.id, progress),
    poolEnvironment(run, trial.pool.id),
    end.status === 'cancelled' ? readStop(run) : undefined,
  ]);
  const outcome = outcomeOf(
    trial,
    { ...end, reason: stop?.reason ?? end.reason },
    progress.capture ?? { logs: [], files: [] },
  );
  const { startedAt = progress.launchedAt, endedAt = stop?.at ?? run.world.clock.now() } = end;
  const price = trial.pool.nodes?.hardware?.price;
  const usdPerHour = price && price.usdPerHour * trial.case.nodeCount;
  const record: TrialRecord = {
    ...pendingTrial(trial),
    ...outcome,
    startedAt: new Date(startedAt).toISOString(),
    endedAt: new Date(Math.max(startedAt, endedAt)).toISOString(),
    phases: end.phases,
    restarts: end.restarts,
    environment: { ...environment, ...workloadFacts(run, trial), ...outcome.environment, ...end.environment },
    cost: usdPerHour === undefined ? undefined : { usdPerHour, usd: usdFor(usdPerHour, endedAt - startedAt) },
  };
  await saveTrial(run, record);
  if (parts.length > 0) await run.world.results.blobs.delete(parts);
  return record;
}
