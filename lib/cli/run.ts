import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import type { Plan, TargetName } from '../plan/plan.ts';
import { countOf } from '../report/text.ts';
import type { RunRecord } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { RUN_ID, runIdFor } from '../results/run-id.ts';
import { readRun } from '../results/runs.ts';
import { DEFAULT_STACK } from '../runtime/deployment.ts';
import { InputError, messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { diskProject } from '../source/disk-project.ts';
import type { Project } from '../source/project.ts';
import type { RunRequest } from '../steps/messages.ts';
import { planFor } from '../steps/plan.ts';
import { runRef } from '../steps/run.ts';
import type { RunRef } from '../targets/target.ts';
import { exitCodeOf, printRun } from './conclusion.ts';
import { driveRun } from './in-process.ts';
import { cancelOnSignal } from './interrupt.ts';
import { EXIT, print, printJson, warn } from './output.ts';
import { claimRun } from './owner.ts';
import { Progress } from './progress.ts';
import { DEFAULT_RESULTS, findRun, openResults, openWorld, type StoreOptions } from './store.ts';

interface RunOptions extends StoreOptions {
  target?: TargetName;
  trigger: string;
  set?: Record<string, string>;
  detach?: boolean;
  id?: string;
}

const LOOK_MS = 200;

async function runHere(
  run: RunRef,
  request: RunRequest,
  project: Project,
  plan: Plan,
  progress: Progress,
): Promise<void> {
  await claimRun(run).catch((error) => {
    if (!['EACCES', 'EPERM', 'EROFS'].includes(error.code)) throw error;
    const place = run.world.results.blobs.locate('');
    throw new InputError(`Results cannot be written to ${place} (${error.code}). Name another folder with --results.`);
  });
  const over = new AbortController();
  const following = progress.follow(LOOK_MS, over.signal);
  try {
    await driveRun(run.world, request, {
      target: plan.target,
      project,
      onWait: (step, on) => progress.waiting(step, on),
    });
  } finally {
    over.abort();
    await following;
  }
}

/** Runs this same command in the background, and returns once that has recorded the run. */
async function detach({ id, world }: RunRef): Promise<RunRecord> {
  const args = [...process.argv.slice(1).filter((word) => word !== '--detach'), '--id', id];
  const child = spawn(process.execPath, args, { detached: true, stdio: 'ignore' });
  for (;;) {
    const gone = child.exitCode !== null || child.signalCode !== null;
    const record = await readRun(world.results.blobs, id);
    if (record) {
      child.unref();
      return record;
    }
    if (gone) throw new Error('the run did not start. Run it without --detach to see why.');
    await world.clock.sleep(LOOK_MS / 4);
  }
}

function started(record: Pick<RunRecord, 'id' | 'name' | 'target' | 'status'>, json: boolean | undefined): number {
  if (json) printJson(record);
  else print(record.id);
  return EXIT.ok;
}

/** A run that took up another's id would find that one's trials done, and report them as its own. */
async function newRun(world: World, id: string = runIdFor(world.clock.now())): Promise<RunRef> {
  if (!RUN_ID.test(id) || (await readRun(world.results.blobs, id)))
    throw new InputError("A run's id cannot be chosen. Leave out --id.");
  return runRef(world, id);
}

/** Says whether it could. The run's own verdict is printed either way. */
async function copyInto(results: Results, run: RunRef): Promise<boolean> {
  try {
    await (await import('./deployed.ts')).copyRun(run, results);
    return true;
  } catch (error) {
    warn(`The run could not be copied to ${results.blobs.locate('')}: ${messageOf(error)}`);
    return false;
  }
}

export async function main([file = '']: string[], options: RunOptions): Promise<number> {
  const { trigger, set, json } = options;
  const project = diskProject(file, options.results ?? DEFAULT_RESULTS);
  const plan = await planFor(project, { config: file, trigger, target: options.target, set });
  const { name, target } = plan;
  const world = await openWorld(target === 'eks' ? { stack: options.stack ?? DEFAULT_STACK } : options, plan.region);
  const { stack } = world;
  const copy = stack && options.results ? await openResults({ results: options.results }) : undefined;
  const run = await newRun(world, options.id);
  const request: RunRequest = { runId: run.id, config: resolve(file), trigger, target, set };
  const progress = new Progress(run);
  progress.say(`Run ${run.id}: ${name}, ${countOf(plan.trials.length, 'trial')} on ${target}`);

  if (target === 'eks' && stack) {
    const { followExecution, startOnStack } = await import('./deployed.ts');
    if (copy && options.detach) progress.say('With --detach, nothing is copied to --results.');
    await cancelOnSignal(run, progress, async () => {
      await startOnStack(world, stack, request, project);
      if (!options.detach) await followExecution(run, stack, progress);
    });
    if (options.detach) return started({ id: run.id, name, target, status: 'running' }, json);
  } else if (options.detach) {
    const record = await detach(run);
    if (!record.refused) return started(record, json);
  } else await cancelOnSignal(run, progress, () => runHere(run, request, project, plan, progress));

  const record = await findRun(world.results, run.id);
  if (record.refused) throw new InputError(record.reason ?? 'refused');
  const isStored = !copy || (await copyInto(copy, run));
  printRun(world.results, record, json);
  const code = exitCodeOf(record);
  return isStored || code === EXIT.leaked || code === EXIT.interrupted ? code : EXIT.failed;
}
