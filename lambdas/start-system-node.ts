import { serve } from '../lib/runtime/lambda.ts';
import { startSystemNodeStep } from '../lib/steps/provision.ts';
import { bind } from '../lib/steps/step.ts';
import { startSystemNode } from '../lib/targets/eks/start-system-node.ts';

export const step = bind(startSystemNodeStep, { startSystemNode });
export const handler = serve(step);
