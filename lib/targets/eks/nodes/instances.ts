import { EC2Client, type Instance, paginateDescribeInstances, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import type { World } from '../../../runtime/world.ts';
import type { RunRef } from '../../target.ts';
import { everyPage } from '../pages.ts';
import { poolTags, type TagFilter, tagFilters } from '../tags.ts';

/** The most that one TerminateInstances call takes. */
const BATCH = 1000;

/** Terminated instances stay listed for about an hour. */
export function listInstances(world: World, filters: TagFilter[]): Promise<Instance[]> {
  const pages = paginateDescribeInstances({ client: world.aws(EC2Client), pageSize: 1000 }, { Filters: filters });
  return everyPage(pages, (page) => page.Reservations?.flatMap(({ Instances = [] }) => Instances));
}

export const idOf = (instance: Instance): string => instance.InstanceId ?? '';
export const isRunning = ({ State }: Instance): boolean => State?.Name === 'pending' || State?.Name === 'running';
export const isTerminated = ({ State }: Instance): boolean => State?.Name === 'terminated';
/** Billing ends at shutting-down. */
export const isEnding = (instance: Instance): boolean =>
  isTerminated(instance) || instance.State?.Name === 'shutting-down';

/** Unlike a scale-in, this waits for no drain and no lifecycle hook. */
export async function terminate(world: World, instances: Instance[]): Promise<void> {
  const ids = instances.filter((instance) => !isEnding(instance)).map(idOf);
  for (let start = 0; start < ids.length; start += BATCH) {
    await world.aws(EC2Client).send(new TerminateInstancesCommand({ InstanceIds: ids.slice(start, start + BATCH) }));
  }
}

export const poolInstances = (run: RunRef, pool: string): Promise<Instance[]> =>
  listInstances(run.world, tagFilters(poolTags(run, pool)));
