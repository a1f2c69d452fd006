import type { World } from '../runtime/world.ts';
import type { Progress, Run, Target } from '../targets/target.ts';
import type { Answer, RunMessage } from './messages.ts';
import type { StepName } from './names.ts';
import { advancePhase } from './phase.ts';
import { loadRun } from './run.ts';

type Action = {
  [Name in keyof Target]: Target[Name] extends (run: Run) => Promise<Progress> ? Name : never;
}[keyof Target];
type Step<Name extends Action> = (
  world: World,
  input: RunMessage,
  target: Pick<Target, Name>,
) => Promise<Answer<RunMessage>>;

/** These steps differ only in which of the target's functions they call until it is done. */
function provisioning<Name extends Action>(name: StepName, action: Name, needs: StepName[] = []): Step<Name> {
  return async (world, { runId }, target) => {
    const run = await loadRun(world, runId);
    const act: (run: Run) => Promise<Progress> = target[action];
    const after = { needs: needs.map((step) => ({ name: step })) };
    return { runId, ...(await advancePhase(run, { name }, after, () => act(run))) };
  };
}

export const createClusterStep = provisioning('create-cluster', 'createCluster');
export const startSystemNodeStep = provisioning('start-system-node', 'startSystemNode');
export const installAddonsStep = provisioning('install-addons', 'installAddons');
export const createStorageStep = provisioning('create-storage', 'createStorage');

const staging = provisioning('stage-dataset', 'stageDataset', ['create-cluster']);

/** Without storage there is no reason to wait for the cluster. */
export const stageDatasetStep: Step<'stageDataset'> = async (world, { runId }, target) =>
  (await loadRun(world, runId)).plan.storage.length > 0 ? staging(world, { runId }, target) : { runId, status: 'done' };
