import { serve } from '../lib/runtime/lambda.ts';
import { sweepDeployment } from '../lib/steps/sweep.ts';

export const step = sweepDeployment;
export const handler = serve(step);
