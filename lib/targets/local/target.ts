import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { stringify } from 'yaml';
import type { Plan } from '../../plan/plan.ts';
import type { Check, Environment } from '../../results/record.ts';
import { messageOf, PermanentError } from '../../runtime/errors.ts';
import type { World } from '../../runtime/world.ts';
import { allValues, resolveSecrets } from '../../secrets/resolve.ts';
import { folderBeside } from '../../source/disk-project.ts';
import { folderInPlace } from '../../source/in-place.ts';
import { DONE, type Done, type Run, type Target } from '../target.ts';
import { removeFolder } from './folders.ts';
import { processesOf, signal } from './processes.ts';
import { LocalTrial } from './trial.ts';
import { prepareWorkspace, scratchOf, type Workspace } from './workspace.ts';

async function check(name: string, look: () => unknown): Promise<Check> {
  try {
    await look();
    return { name, status: 'passed', detail: 'found' };
  } catch (error) {
    return { name, status: 'failed', detail: messageOf(error) };
  }
}

function checksOf(world: World, plan: Plan, config: string): Promise<Check[]> {
  const source = folderInPlace(plan);
  return Promise.all([
    ...(source === undefined ? [] : [check('source', () => folderBeside(config, source))]),
    ...plan.storage.flatMap((entry) =>
      entry.type === 'folder' ? check(`storage ${entry.name}`, () => folderBeside(config, entry.path)) : [],
    ),
    ...plan.secrets.map((secret) => check('secrets', () => resolveSecrets(world, [secret]))),
  ]);
}

const nothingToDo = async (): Promise<Done> => DONE;

/** One process per replica, on this machine. It serves one run, whose config is at `config`. */
export function localTarget(config: string): Target {
  let prepared: Workspace | undefined;
  const watched = new Set<string>();
  // Trials share this machine's ports, so under `parallel` those whose services listen on one take turns.
  const inTurn = pLimit(1);
  const workspaceOf = async (run: Run): Promise<Workspace> => (prepared ??= await prepareWorkspace(run));

  return {
    preflight: async (world, plan) => ({ plan, checks: await checksOf(world, plan, config) }),
    createCluster: nothingToDo,
    startSystemNode: nothingToDo,
    createStorage: nothingToDo,
    stageDataset: nothingToDo,
    startNodes: nothingToDo,
    clearCluster: nothingToDo,
    releaseNodes: async () => {},
    secretValues: async (run) => allValues((await workspaceOf(run)).secrets),

    async installAddons(run) {
      const machine: Environment = { cpu: cpus()[0]?.model ?? process.arch, cores: String(availableParallelism()) };
      await Promise.all([workspaceOf(run), run.state.put('environment/machine', machine)]);
      return DONE;
    },

    /** The processes start in `watchJob`, so that none of their output waits for a reader. */
    async launchJob(_run, { case: { job, services } }, capture) {
      await capture.file('manifest.yaml', stringify({ ...job, services }));
      return DONE;
    },

    async watchJob(run, trial, watch) {
      if (watched.has(trial.id)) throw new PermanentError(`the results of trial ${trial.id} could not be saved`);
      watched.add(trial.id);
      try {
        const local = new LocalTrial(run, trial, await workspaceOf(run), watch);
        const listens = trial.case.services.some(({ port }) => port !== undefined);
        const end = await (listens ? inTurn(() => local.execute()) : local.execute());
        await watch.capture.file('events', (end.phases ?? []).map(({ at, name }) => `${at} ${name}\n`).join(''));
        return { status: 'ended', end };
      } catch (error) {
        // Another try would run the trial again.
        throw new PermanentError(`trial ${trial.id}: ${messageOf(error)}`);
      }
    },

    async removeJob(run, trial) {
      for (const pid of processesOf(run.id, trial.id)) signal(pid, 'SIGKILL');
      removeFolder(join((await workspaceOf(run)).scratch, 'trials', trial.id));
    },

    async teardown(run) {
      const pids = processesOf(run.id);
      for (const pid of pids) signal(pid, 'SIGKILL');
      if (pids.length > 0)
        return {
          status: 'remaining',
          seconds: 1,
          leftovers: pids.map((pid) => ({ type: 'process', id: String(pid) })),
        };
      const scratch = await scratchOf(run);
      if (scratch) removeFolder(scratch);
      return { status: 'clean' };
    },
  };
}
