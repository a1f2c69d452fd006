import { serve } from '../lib/runtime/lambda.ts';
import { startNodesStep } from '../lib/steps/start-nodes.ts';
import { bind } from '../lib/steps/step.ts';
import { startNodes } from '../lib/targets/eks/start-nodes.ts';

export const step = bind(startNodesStep, { startNodes });
export const handler = serve(step);
