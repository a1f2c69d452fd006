import { serve } from '../lib/runtime/lambda.ts';
import { copyResultsStep } from '../lib/steps/copy-results.ts';
import { bind } from '../lib/steps/step.ts';

export const step = bind(copyResultsStep, {});
export const handler = serve(step);
