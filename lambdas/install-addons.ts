import { serve } from '../lib/runtime/lambda.ts';
import { installAddonsStep } from '../lib/steps/provision.ts';
import { bind } from '../lib/steps/step.ts';
import { installAddons } from '../lib/targets/eks/install-addons.ts';

export const step = bind(installAddonsStep, { installAddons });
export const handler = serve(step);
