import { existsSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Case } from '../../plan/plan.ts';
import { sourceKey } from '../../results/layout.ts';
import { resolveSecrets, type SecretValues } from '../../secrets/resolve.ts';
import { unpack } from '../../source/archive.ts';
import { folderInPlace } from '../../source/in-place.ts';
import type { Run, RunRef, TrialPlan } from '../target.ts';
import { RUN_VARIABLE, TRIAL_VARIABLE } from './processes.ts';

/** What a run's processes share. */
export interface Workspace {
  cwd: string;
  /** Private, since outputs lie here unmasked. */
  scratch: string;
  secrets: SecretValues;
}

export const SCRATCH_NOTE = 'scratch';

export async function prepareWorkspace(run: Run): Promise<Workspace> {
  const { plan, world } = run;
  const scratch = await run.state.create(SCRATCH_NOTE, join(tmpdir(), `eksbench-${run.id}`));
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const inPlace = folderInPlace(plan);
  const cwd = inPlace === undefined ? join(scratch, 'source') : resolve(dirname(run.config), inPlace);
  const archive = existsSync(cwd) ? undefined : await world.results.blobs.stream(sourceKey(run.id));
  if (archive) await unpack(archive, cwd);
  return { cwd, scratch, secrets: await resolveSecrets(world, plan.secrets) };
}

export function scratchOf(run: RunRef): Promise<string | undefined> {
  return run.state.get<string>(SCRATCH_NOTE);
}

function dataEnv({ plan, config }: Run, { storage: name }: Case): Record<string, string> {
  const storage = plan.storage.find((candidate) => candidate.name === name);
  return storage?.type === 'folder' ? { EKSBENCH_DATA: resolve(dirname(config), storage.path) } : {};
}

/** A replica's whole environment: the user's own, less the secrets that the job does not name. */
export function environmentOf(
  run: Run,
  trial: TrialPlan,
  { secrets }: Workspace,
  own: Record<string, string>,
): NodeJS.ProcessEnv {
  const inherited = Object.entries(run.world.env).filter(([name]) => !run.plan.secretVariables?.includes(name));
  const named = trial.case.secrets.map((name) => secrets[name]);
  const marks = { [RUN_VARIABLE]: run.id, [TRIAL_VARIABLE]: trial.id };
  return Object.assign(Object.fromEntries(inherited), dataEnv(run, trial.case), own, ...named, marks);
}
