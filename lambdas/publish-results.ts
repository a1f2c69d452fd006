import { serve } from '../lib/runtime/lambda.ts';
import { publishResultsStep } from '../lib/steps/publish-results.ts';
import { bind } from '../lib/steps/step.ts';

export const step = bind(publishResultsStep, {});
export const handler = serve(step);
