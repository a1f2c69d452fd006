import type { Instance } from '@aws-sdk/client-ec2';
import type { RunRef } from '../../target.ts';
import { poolTags, tagFilters } from '../tags.ts';
import { idOf, listInstances } from './instances.ts';

/** The pool's instances that have ended in about the last hour, whoever ended them. */
export function endedInstances(run: RunRef, pool: string): Promise<Instance[]> {
  const ended = { Name: 'instance-state-name', Values: ['shutting-down', 'terminated', 'stopping', 'stopped'] };
  return listInstances(run.world, [...tagFilters(poolTags(run, pool)), ended]);
}

export const describeLoss = (instance: Instance): string =>
  `node ${idOf(instance)} was lost (${instance.StateReason?.Message ?? instance.State?.Name})`;
