import { parse } from 'node:path/posix';
import { sniffConfig } from '../config/sniff.ts';
import { runKey } from '../results/layout.ts';
import { readLease, swapLease } from '../results/lease.ts';
import { runIdFor } from '../results/run-id.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import { sha256Of } from '../runtime/hash.ts';
import type { World } from '../runtime/world.ts';
import { describeExecution, executionArn } from '../steps/executions.ts';
import { recordWithoutRunning } from '../steps/outcomes.ts';
import { startRun } from '../steps/start.ts';
import { findDropped, openDropped, urlOf } from './dropped-file.ts';
import { type Firing, SCHEDULE_TRIGGER } from './rules.ts';
import { syncSchedule } from './schedules.ts';

/** The latest firing of a config that was not skipped. */
interface Turn {
  runId: string;
  /** Epoch milliseconds. */
  takenAt: number;
}

/** A firing takes its turn a moment before its execution exists. */
const STARTING_MS = 30_000;

async function isRunning(world: World, { runId, takenAt }: Turn): Promise<boolean> {
  const { status } = await describeExecution(world, executionArn(deploymentOf(world).runMachineArn, runId));
  return status === 'UNKNOWN' ? world.clock.now() - takenAt < STARTING_MS : status === 'RUNNING';
}

/** The run whose turn it is: this one, unless an earlier one still runs. */
async function takeTurn(world: World, key: string, runId: string): Promise<string> {
  const name = `schedules/${sha256Of(key)}`;
  for (;;) {
    const turn = await readLease<Turn>(world, name);
    if (turn && (turn.value.runId === runId || (await isRunning(world, turn.value)))) return turn.value.runId;
    if (await swapLease<Turn>(world, name, turn, { runId, takenAt: world.clock.now() })) return runId;
  }
}

export async function scheduleFired(world: World, { key, owner, scheduledTime }: Firing): Promise<void> {
  const url = urlOf(world, key);
  const runId = runIdFor(Date.parse(scheduledTime), url);
  // A firing can be delivered again long after it ran or was skipped.
  if (await world.results.blobs.get(runKey(runId, 'run.json'))) return;

  const file = await findDropped(world, key);
  const { schedule, name = parse(key).name } = sniffConfig(key, file ? await openDropped(world, file).config() : '');
  if (owner === 'config' && !schedule) {
    world.log.warn('The config no longer asks for this schedule', { key });
    await syncSchedule(world, key);
    return;
  }
  const holder = await takeTurn(world, key, runId);
  if (holder !== runId) {
    const reason = `the schedule's previous run, ${holder}, was still going`;
    await recordWithoutRunning(world, { runId, name, trigger: SCHEDULE_TRIGGER, status: 'skipped', reason });
    return;
  }
  const request = { runId, config: url, version: file?.version, trigger: SCHEDULE_TRIGGER };
  await startRun(world, deploymentOf(world).runMachineArn, request);
  world.log.info('Started a run', { runId, key });
}
