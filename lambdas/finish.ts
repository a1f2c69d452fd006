import { serve } from '../lib/runtime/lambda.ts';
import { announce } from '../lib/steps/announce.ts';
import { finishStep } from '../lib/steps/finish.ts';
import { releaseSlot } from '../lib/steps/slots.ts';
import { bind } from '../lib/steps/step.ts';

export const step = bind(finishStep, { releaseSlot, announce });
export const handler = serve(step);
