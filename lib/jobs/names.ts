import type { Plan, Storage, Trial } from '../plan/plan.ts';
import { RUN_TAG } from '../runtime/deployment.ts';
import { sha256Of } from '../runtime/hash.ts';

export const POOL_LABEL = 'eksbench.dev/pool';
/** Its value is the trial's job name, which is unique across runs. */
export const TRIAL_LABEL = 'eksbench.dev/trial';
export const ROLE_LABEL = 'eksbench.dev/role';
export const SERVICE_LABEL = 'eksbench.dev/service';

type TrialRef = Pick<Trial, 'index'>;
type Labels = Record<string, string>;

const digest = (text: string, length: number): string => sha256Of(text).slice(0, length);

/** `text` itself if it is a DNS label of at most `limit` characters; otherwise one that stands for it alone. */
export function dnsLabel(text: string, limit = 63): string {
  if (text.length <= limit && /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(text)) return text;
  const readable = text.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return `${readable.slice(0, limit - 9)}-${digest(text, 8)}`.replace(/^-+/, '');
}

/** Short, since operators append roles and indexes to a job's name and the result must fit in 63 characters. */
const runName = (runId: string): string => `eb-${digest(runId, 10)}`;

export const namespaceOf = (plan: Pick<Plan, 'namespace'>, runId: string): string =>
  plan.namespace ?? dnsLabel(`eksbench-${runId}`);
export const jobName = (runId: string, trial: TrialRef): string => `${runName(runId)}-t${trial.index}`;
export const serviceName = (runId: string, trial: TrialRef, service: string): string =>
  `${jobName(runId, trial)}-svc-${dnsLabel(service, 20)}`;
export const secretName = (runId: string): string => `${runName(runId)}-secrets`;
export const pullSecretName = (runId: string): string => `${runName(runId)}-registries`;
export const serviceAccountName = (runId: string): string => runName(runId);

/** Where one variable of one of the plan's secrets is kept in the run's Secret. */
export const secretKey = (secret: string, variable: string): string => `${dnsLabel(secret)}.${variable}`;

export function claimName(runId: string, storage: Storage | string): string {
  if (typeof storage === 'string') return dnsLabel(`${runName(runId)}-${storage}`);
  return storage.type === 'claim' ? storage.claim : claimName(runId, storage.name);
}

export const runLabels = (runId: string): Labels => ({ [RUN_TAG]: runId });
export const trialLabels = (runId: string, trial: TrialRef): Labels => ({
  ...runLabels(runId),
  [TRIAL_LABEL]: jobName(runId, trial),
});
export const serviceLabels = (runId: string, trial: TrialRef, service: string): Labels => ({
  ...trialLabels(runId, trial),
  [SERVICE_LABEL]: dnsLabel(service),
});

const selectorOf = (labels: Labels): string =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');

export const runSelector = (runId: string): string => selectorOf(runLabels(runId));
/** Finds the pods and objects of a trial's job and of its services. */
export const trialSelector = (runId: string, trial: TrialRef): string => selectorOf(trialLabels(runId, trial));
