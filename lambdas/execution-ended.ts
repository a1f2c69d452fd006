import { serve } from '../lib/runtime/lambda.ts';
import { executionEnded } from '../lib/triggers/execution-ended.ts';

export const step = executionEnded;
export const handler = serve(step);
