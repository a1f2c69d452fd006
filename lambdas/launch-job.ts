import { serve } from '../lib/runtime/lambda.ts';
import { launchJobStep } from '../lib/steps/launch-job.ts';
import { bind } from '../lib/steps/step.ts';
import { launchJob } from '../lib/targets/eks/launch-job.ts';
import { secretValues } from '../lib/targets/eks/site.ts';

export const step = bind(launchJobStep, { launchJob, secretValues });
export const handler = serve(step);
