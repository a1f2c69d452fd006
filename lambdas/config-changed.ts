import { serve } from '../lib/runtime/lambda.ts';
import { configChanged } from '../lib/triggers/config-changed.ts';

export const step = configChanged;
export const handler = serve(step);
