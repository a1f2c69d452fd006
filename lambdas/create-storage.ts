import { serve } from '../lib/runtime/lambda.ts';
import { createStorageStep } from '../lib/steps/provision.ts';
import { bind } from '../lib/steps/step.ts';
import { createStorage } from '../lib/targets/eks/storage/create-storage.ts';

export const step = bind(createStorageStep, { createStorage });
export const handler = serve(step);
