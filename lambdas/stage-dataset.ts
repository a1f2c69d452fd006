import { serve } from '../lib/runtime/lambda.ts';
import { stageDatasetStep } from '../lib/steps/provision.ts';
import { bind } from '../lib/steps/step.ts';
import { stageDataset } from '../lib/targets/eks/storage/stage-dataset.ts';

export const step = bind(stageDatasetStep, { stageDataset });
export const handler = serve(step);
