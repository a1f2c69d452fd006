import { serve } from '../lib/runtime/lambda.ts';
import { releaseNodesStep } from '../lib/steps/release-nodes.ts';
import { bind } from '../lib/steps/step.ts';
import { releaseNodes } from '../lib/targets/eks/release-nodes.ts';

export const step = bind(releaseNodesStep, { releaseNodes });
export const handler = serve(step);
