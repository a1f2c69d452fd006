import type { Pool } from '../plan/plan.ts';
import type { Phase } from '../results/record.ts';
import { timestamp } from '../runtime/clock.ts';
import { DONE, type Progress, type RunRef, type Wait, wait } from '../targets/target.ts';
import { enforceLimits } from './limits.ts';
import type { StepName } from './names.ts';
import type { LoadedRun } from './run.ts';
import { readStop } from './stop.ts';

export interface PhaseId {
  name: StepName;
  pool?: string;
}

const DEPENDENCY_SECONDS = 5;
const LONGEST_WAIT_SECONDS = 45;

const noteOf = ({ name, pool }: PhaseId): string => `phases/${name}${pool ? `.${pool}` : ''}`;

function readPhase(run: RunRef, id: PhaseId): Promise<Phase | undefined> {
  return run.state.get<Phase>(noteOf(id));
}

/** By `create`, so that a slow copy of a step cannot reopen a phase that has ended. */
export function beginPhase(run: RunRef, id: PhaseId): Promise<Phase> {
  return run.state.create<Phase>(noteOf(id), { ...id, startedAt: timestamp(run.world.clock), endedAt: null });
}

export function endPhase(run: RunRef, id: PhaseId, startedAt: string): Promise<void> {
  return run.state.put(noteOf(id), { ...id, startedAt, endedAt: timestamp(run.world.clock) } satisfies Phase);
}

/** A Wait if one of the phases has not ended. */
export async function awaitPhases(run: LoadedRun, needs: PhaseId[]): Promise<Wait | undefined> {
  const hasEnded = (id: PhaseId): Promise<string | undefined> =>
    run.once(noteOf(id), async () => (await readPhase(run, id))?.endedAt ?? undefined);
  const ends = await Promise.all(needs.map(hasEnded));
  const open = needs.find((_, index) => !ends[index]);
  return open && wait(DEPENDENCY_SECONDS, open.pool ? `${open.name} of pool ${open.pool}` : open.name);
}

/** Waits grow with the run's age, so that a step of many hours does not fill the execution's history. */
export function spacedOut(run: LoadedRun, pause: Wait, since: number): Wait {
  const grown = Math.min((run.world.clock.now() - since) / 120_000, LONGEST_WAIT_SECONDS);
  return { ...pause, seconds: Math.ceil(Math.max(pause.seconds, grown)) };
}

/** One turn of a phase: nothing is done behind the fence, past a limit, before `needs` have ended, or twice. */
export async function advancePhase(
  run: LoadedRun,
  id: PhaseId,
  { needs = [], starting }: { needs?: PhaseId[]; starting?: Pool },
  act: () => Promise<Progress>,
): Promise<Progress | { status: 'stop' }> {
  const [stop, blocked] = await Promise.all([readStop(run), awaitPhases(run, needs)]);
  if (stop) return { status: 'stop' };
  // Whichever step this one waits for is checking the limits.
  if (blocked) return spacedOut(run, blocked, run.startedAt);

  const known = await readPhase(run, id);
  if (known?.endedAt) return DONE;
  const [limit, { startedAt }] = await Promise.all([enforceLimits(run, starting), known ?? beginPhase(run, id)]);
  if (limit) return { status: 'stop' };

  const progress = await act();
  if (progress.status === 'wait') return spacedOut(run, progress, Date.parse(startedAt));
  await endPhase(run, id, startedAt);
  return DONE;
}
