import type { ClusterAccess, KubeApi } from './api.ts';

/** A run's place in a cluster. Targets kubernetes and eks differ only in how they get one. */
export interface Site {
  api: KubeApi;
  access: ClusterAccess;
  namespace: string;
}
