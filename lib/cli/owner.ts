import { hostname } from 'node:os';
import { stopTime } from '../steps/limits.ts';
import { findPlanned } from '../steps/run.ts';
import { birthOf } from '../targets/local/processes.ts';
import type { RunRef } from '../targets/target.ts';

/** The CLI process that drives a run. */
interface Owner {
  host: string;
  pid: number;
  birth?: string;
  since: number;
}

const EXPIRY_MARGIN_MS = 30 * 60_000;

export function claimRun(run: RunRef): Promise<void> {
  const owner: Owner = {
    host: hostname(),
    pid: process.pid,
    birth: birthOf(process.pid),
    since: run.world.clock.now(),
  };
  return run.state.put('owner', owner);
}

/** A process on another machine cannot be seen from here, so its run counts as alive until well past its maxDuration. */
export async function isDriven(run: RunRef): Promise<boolean> {
  const owner = await run.state.get<Owner>('owner');
  if (!owner) return false;
  if (owner.host === hostname()) return owner.birth !== undefined && birthOf(owner.pid) === owner.birth;
  const planned = await findPlanned(run.world, run.id);
  return run.world.clock.now() < (planned ? stopTime(planned) : owner.since) + EXPIRY_MARGIN_MS;
}
