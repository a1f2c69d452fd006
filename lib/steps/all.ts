import type { TargetName } from '../plan/plan.ts';
import type { World } from '../runtime/world.ts';
import type { Target } from '../targets/target.ts';
import { clearClusterStep } from './clear-cluster.ts';
import { copyResultsStep } from './copy-results.ts';
import { finishStep } from './finish.ts';
import { launchJobStep } from './launch-job.ts';
import type { StepName } from './names.ts';
import { type PlanNeeds, planStep } from './plan.ts';
import { pollStatusStep } from './poll-status.ts';
import {
  createClusterStep,
  createStorageStep,
  installAddonsStep,
  stageDatasetStep,
  startSystemNodeStep,
} from './provision.ts';
import { publishResultsStep } from './publish-results.ts';
import { recordFailureStep } from './record-failure.ts';
import { releaseNodesStep } from './release-nodes.ts';
import { startNodesStep } from './start-nodes.ts';
import { bind } from './step.ts';
import { teardownStep } from './teardown.ts';

/** Every step on one target, for the CLI. In the stack each file of lambdas/ binds one, so that it loads no other. */
export function stepsFor(
  target: Target & PlanNeeds & { name: TargetName },
): Record<StepName, (world: World, input: never) => Promise<object>> {
  return {
    plan: bind(planStep, target),
    'create-cluster': bind(createClusterStep, target),
    'start-system-node': bind(startSystemNodeStep, target),
    'install-addons': bind(installAddonsStep, target),
    'create-storage': bind(createStorageStep, target),
    'stage-dataset': bind(stageDatasetStep, target),
    'start-nodes': bind(startNodesStep, target),
    'launch-job': bind(launchJobStep, target),
    'poll-status': bind(pollStatusStep, target),
    'copy-results': bind(copyResultsStep, {}),
    'release-nodes': bind(releaseNodesStep, target),
    'record-failure': bind(recordFailureStep, {}),
    'publish-results': bind(publishResultsStep, {}),
    'clear-cluster': bind(clearClusterStep, target),
    teardown: bind(teardownStep, target),
    finish: bind(finishStep, { unmarks: true }),
  };
}
