import { serve } from '../lib/runtime/lambda.ts';
import { s3Project } from '../lib/source/s3-project.ts';
import { planStep } from '../lib/steps/plan.ts';
import { bind } from '../lib/steps/step.ts';
import { deploymentTurns } from '../lib/steps/turns.ts';
import { preflight } from '../lib/targets/eks/preflight.ts';

export const step = bind(planStep, { preflight, open: s3Project, turns: deploymentTurns });
export const handler = serve(step);
