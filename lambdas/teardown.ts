import { serve } from '../lib/runtime/lambda.ts';
import { bind } from '../lib/steps/step.ts';
import { teardownStep } from '../lib/steps/teardown.ts';
import { teardown } from '../lib/targets/eks/teardown.ts';

export const step = bind(teardownStep, { name: 'eks', teardown });
export const handler = serve(step);
