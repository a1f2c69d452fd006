import { serve } from '../lib/runtime/lambda.ts';
import { recordFailureStep } from '../lib/steps/record-failure.ts';
import { bind } from '../lib/steps/step.ts';

export const step = bind(recordFailureStep, {});
export const handler = serve(step);
