import { serve } from '../lib/runtime/lambda.ts';
import { pollStatusStep } from '../lib/steps/poll-status.ts';
import { bind } from '../lib/steps/step.ts';
import { secretValues } from '../lib/targets/eks/site.ts';
import { removeJob, watchJob } from '../lib/targets/eks/watch-job.ts';

export const step = bind(pollStatusStep, { watchJob, removeJob, secretValues });
export const handler = serve(step);
