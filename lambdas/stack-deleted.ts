import { serve } from '../lib/runtime/lambda.ts';
import { stackDeleted } from '../lib/triggers/stack-deleted.ts';

export const step = stackDeleted;
export const handler = serve(step);
