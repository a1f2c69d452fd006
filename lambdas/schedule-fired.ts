import { serve } from '../lib/runtime/lambda.ts';
import { scheduleFired } from '../lib/triggers/schedule-fired.ts';

export const step = scheduleFired;
export const handler = serve(step);
