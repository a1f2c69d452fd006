import { ConfigError } from '../config/problems.ts';
import { loadPlan } from '../plan/load.ts';
import type { InstanceType, Plan } from '../plan/plan.ts';
import { activeKey, runKey } from '../results/layout.ts';
import { saveRun } from '../results/runs.ts';
import { InputError, PermanentError } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { bundleSources } from '../source/bundle.ts';
import type { Project } from '../source/project.ts';
import { type RunRef, type Target, type Wait, wait } from '../targets/target.ts';
import type { LaneMessage, RunMessage, RunRequest } from './messages.ts';
import { openingRecord } from './record.ts';
import { type Admission, firstHeader, type Header, lanesOf, runRef } from './run.ts';
import { readStop, stopRun } from './stop.ts';
import type { Turns } from './turns.ts';

export interface PlanNeeds extends Pick<Target, 'preflight'> {
  open(world: World, request: RunRequest): Project;
  /** Present in a deployment, which runs target eks only. */
  turns?: Turns;
}

type Queued = RunRequest & { queuedAt?: number };
type PlanAnswer =
  | (Queued & Wait)
  | (RunMessage & { status: 'stop' })
  | (RunMessage & { status: 'done'; lanes: Omit<LaneMessage, 'steps'>[]; keepWarm?: true });

function admitted(runId: string, { plan }: Admission): PlanAnswer {
  const lanes = lanesOf(runId, plan).map((lane) => ({ ...lane, position: 0 }));
  return {
    runId,
    status: 'done',
    lanes,
    ...(plan.target === 'eks' && plan.cluster.keepWarmSeconds ? { keepWarm: true } : {}),
  };
}

/** The wait grows with the time spent waiting, so that weeks in the queue fit one execution's history. */
function queued(world: World, request: Queued): PlanAnswer {
  const { queuedAt = world.clock.now() } = request;
  const seconds = Math.min(Math.max(15, (world.clock.now() - queuedAt) / 20_000), 1800);
  return { ...request, queuedAt, ...wait(Math.ceil(seconds), 'a free slot: the deployment is running its most runs') };
}

export async function planFor(
  project: Project,
  request: Omit<RunRequest, 'runId'>,
  instanceTypes?: InstanceType[],
): Promise<Plan> {
  const { trigger, target, set } = request;
  return loadPlan(await project.config(), {
    file: project.name,
    readFile: project.read,
    trigger,
    target,
    set,
    instanceTypes,
  });
}

async function admit(run: RunRef, request: Queued, needs: PlanNeeds, header: Header): Promise<PlanAnswer> {
  const { world } = run;
  const project = needs.open(world, request);
  const offline = await planFor(project, request);
  Object.assign(header, { name: offline.name, notes: offline.notes });
  if (needs.turns && offline.target !== 'eks') {
    const advice = `Add \`target: eks\`, or run it yourself with \`eksbench run\``;
    throw new InputError(
      `${project.name}: a deployment runs target eks only, and this config's is ${offline.target}. ${advice}.`,
    );
  }

  // The run is on record, and a sweep can find it, before it holds anything.
  await Promise.all([
    run.state.put('header', header),
    world.results.blobs.put(activeKey(run.id), header.target),
    world.results.blobs.put(runKey(run.id, 'config.yaml'), await project.config()),
  ]);
  if (needs.turns && !(await needs.turns.take(world, run.id))) {
    await saveRun(
      world.results,
      openingRecord(run.id, { ...header, notes: [...header.notes, 'Waiting for a free slot.'] }, offline),
    );
    return queued(world, request);
  }

  const startedAt = world.clock.now();
  const [{ plan, checks }, pollers = Number.POSITIVE_INFINITY] = await Promise.all([
    needs.preflight(world, offline, (types) => planFor(project, request, types)),
    needs.turns?.pollers(world),
  ]);
  Object.assign(header, { startedAt: new Date(startedAt).toISOString(), checks, notes: plan.notes });
  const failed = checks.filter(({ status }) => status === 'failed');
  if (failed.length > 0) throw new InputError(failed.map(({ name, detail }) => `${name}: ${detail}`).join('\n'));
  await bundleSources(run, plan, project);

  await Promise.all([run.state.put('header', header), saveRun(world.results, openingRecord(run.id, header, plan))]);
  const briefPolls = lanesOf(run.id, plan).length > pollers;
  return admitted(
    run.id,
    await run.state.create<Admission>('plan', { plan, config: request.config, startedAt, briefPolls }),
  );
}

/** Validates, waits for a turn, makes the preflight and records the run. It creates nothing. */
export async function planStep(world: World, request: Queued, needs: PlanNeeds): Promise<PlanAnswer> {
  const { runId } = request;
  const run = runRef(world, runId);
  const [stop, admission] = await Promise.all([readStop(run), run.state.get<Admission>('plan')]);
  if (stop) return { runId, status: 'stop' };
  if (admission) return admitted(runId, admission);
  if (request.queuedAt !== undefined && !(await needs.turns?.take(world, runId))) return queued(world, request);

  const header = firstHeader(world, request, needs.turns ? 'eks' : (request.target ?? 'local'));
  try {
    return await admit(run, request, needs, header);
  } catch (error) {
    if (!(error instanceof InputError || error instanceof PermanentError)) throw error;
    await run.state.put('header', {
      ...header,
      name: (error instanceof ConfigError && error.configName) || header.name,
    });
    await stopRun(run, 'refused', error.message);
    return { runId, status: 'stop' };
  }
}
