import { serve } from '../lib/runtime/lambda.ts';
import { createClusterStep } from '../lib/steps/provision.ts';
import { bind } from '../lib/steps/step.ts';
import { createCluster } from '../lib/targets/eks/create-cluster.ts';

export const step = bind(createClusterStep, { createCluster });
export const handler = serve(step);
