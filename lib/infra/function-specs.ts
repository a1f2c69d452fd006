import { POLLER_MIB } from '../plan/prices.ts';
import type { StepName } from '../steps/names.ts';
import type { TriggerName } from '../triggers/rules.ts';

export type FunctionName = StepName | TriggerName;

/** Functions of one kind share a role. Only kind `kubernetes` runs in the VPC, with kubectl and helm. */
export type RoleKind = 'plan' | 'cluster' | 'nodes' | 'storage' | 'kubernetes' | 'results' | 'teardown' | 'trigger';

export interface FunctionSpec {
  kind: RoleKind;
  timeoutSeconds: number;
  memoryMiB: number;
  /** Room in /tmp, where it needs more than Lambda's 512. */
  diskMiB?: number;
}

const LIFETIME = 900;

function spec(kind: RoleKind, memoryMiB: number, timeoutSeconds: number = LIFETIME): FunctionSpec {
  return { kind, memoryMiB, timeoutSeconds };
}

/** A whole CPU comes with 1769 MiB, which goes to the steps that GPUs wait for. A new account allows at most 3008. */
export const FUNCTIONS: Record<FunctionName, FunctionSpec> = {
  plan: { ...spec('plan', 1769), diskMiB: 4096 },
  'create-cluster': spec('cluster', 512),
  'start-system-node': spec('nodes', 512),
  'install-addons': spec('kubernetes', 1769),
  'create-storage': spec('storage', 512),
  'stage-dataset': spec('kubernetes', 512),
  'start-nodes': spec('nodes', 1024),
  'launch-job': spec('kubernetes', 1769),
  'poll-status': spec('kubernetes', POLLER_MIB),
  'release-nodes': spec('nodes', 1769),
  'copy-results': spec('results', 1769),
  'clear-cluster': spec('kubernetes', 512),
  'record-failure': spec('results', 512),
  'publish-results': spec('results', 1769),
  teardown: spec('teardown', 1024),
  finish: spec('results', 1769),
  'config-changed': spec('trigger', 1024, 120),
  'schedule-fired': spec('trigger', 512, 120),
  'execution-ended': spec('teardown', 1024),
  sweep: spec('teardown', 1024),
  'stack-deleted': spec('teardown', 1024),
};
