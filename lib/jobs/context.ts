import type { V1Toleration } from '@kubernetes/client-node';
import type { Case, Plan, Trial } from '../plan/plan.ts';

/** Where a trial's pods may run. */
export interface Placement {
  nodeSelector: Record<string, string>;
  tolerations: V1Toleration[];
  /** Values of kubernetes.io/hostname, once a pool has shed nodes. */
  hostnames?: string[];
}

/** All that is needed to write a trial's Kubernetes objects. */
export interface JobContext {
  plan: Plan;
  case: Case;
  trial: Trial;
  runId: string;
  namespace: string;
  placement: Placement;
  /** The `s3://` folder that the job's Pod Identity may write to. */
  outputUrl?: string;
}
