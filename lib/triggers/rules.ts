import { DROP_ZONE } from '../runtime/deployment.ts';

export const TRIGGER_NAMES = ['config-changed', 'schedule-fired', 'execution-ended', 'sweep', 'stack-deleted'] as const;
export type TriggerName = (typeof TRIGGER_NAMES)[number];

export const SWEEP_PERIOD_MINUTES = 5;

/** What `when.trigger` sees of a scheduled run. */
export const SCHEDULE_TRIGGER = 'schedule';

/** An EventBridge pattern. */
export interface Pattern {
  source: string[];
  detailType: string[];
  detail: Record<string, unknown>;
}

/** Only the drop zone matches, so nothing that a run writes can start another. */
export function configChangedPattern(bucket: string): Pattern {
  return {
    source: ['aws.s3'],
    detailType: ['Object Created', 'Object Deleted'],
    detail: { bucket: { name: [bucket] }, object: { key: [{ prefix: DROP_ZONE }] } },
  };
}

/** Only the run machine matches: the end of a pool's execution never tears down its run. */
export function executionEndedPattern(runMachineArn: string): Pattern {
  return {
    source: ['aws.states'],
    detailType: ['Step Functions Execution Status Change'],
    detail: { stateMachineArn: [runMachineArn], status: ['ABORTED', 'TIMED_OUT', 'FAILED'] },
  };
}

/** What a schedule sends. One that the stack made stays until the stack changes; any other follows its config. */
export interface Firing {
  key: string;
  scheduledTime: string;
  owner: 'stack' | 'config';
}

/** The Scheduler replaces `<aws.scheduler.…>` anywhere in the text, so the key's own `<` is escaped. */
export function firingInput(key: string, owner: Firing['owner']): string {
  const safeKey = JSON.stringify(key).replaceAll('<', '\\u003c');
  return `{"key":${safeKey},"owner":"${owner}","scheduledTime":"<aws.scheduler.scheduled-time>"}`;
}

export const DESTROY_POLL_SECONDS = 30;

/** The properties of the custom resource that guards `cdk destroy`. */
export interface GuardProperties {
  /** Given only when the stack made the VPC. */
  OwnVpcId?: string;
}

export const GUARDDUTY_TAG = 'GuardDutyManaged';
