import { serve } from '../lib/runtime/lambda.ts';
import { clearClusterStep } from '../lib/steps/clear-cluster.ts';
import { bind } from '../lib/steps/step.ts';
import { clearCluster } from '../lib/targets/eks/clear-cluster.ts';

export const step = bind(clearClusterStep, { clearCluster });
export const handler = serve(step);
