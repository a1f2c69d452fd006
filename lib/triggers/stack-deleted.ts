import type { Leftover } from '../results/record.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { abandonAll } from '../steps/abandon.ts';
import { removeGuardDuty } from './guardduty.ts';
import type { GuardProperties } from './rules.ts';
import { deleteAllSchedules } from './unschedule.ts';

/** The CDK's provider framework calls again, with the first answer merged in, until one is complete. */
export interface GuardEvent {
  RequestType: 'Create' | 'Update' | 'Delete';
  ResourceProperties: GuardProperties;
  /** Epoch milliseconds. */
  StartedAt?: number;
}

/** Short of CloudFormation's hour, so that the failure names what is left rather than a timeout. */
const PATIENCE_MINUTES = 45;
/** CloudFormation takes an answer of 4 KB. */
const MOST_NAMED = 8;

async function clearOnce(world: World, { OwnVpcId }: GuardProperties): Promise<Leftover[]> {
  const leftovers: Leftover[] = [];
  // An error would end the destroy at once, and one part's must not keep the next from stopping GPUs.
  const attempt = async (type: string, pass: () => Promise<Leftover[]>): Promise<void> => {
    leftovers.push(...(await pass().catch((error) => [{ type, id: 'unknown', detail: messageOf(error) }])));
  };
  await attempt('schedule', () => deleteAllSchedules(world).then(() => []));
  await attempt('run', () => abandonAll(world));
  // GuardDuty would make its endpoint again while a cluster is there.
  if (OwnVpcId && leftovers.length === 0) await attempt('vpc-endpoint', () => removeGuardDuty(world, OwnVpcId));
  return leftovers;
}

export async function stackDeleted(
  world: World,
  event: GuardEvent,
): Promise<{ IsComplete: boolean; StartedAt: number }> {
  const { StartedAt = world.clock.now() } = event;
  const leftovers = event.RequestType === 'Delete' ? await clearOnce(world, event.ResourceProperties) : [];
  if (leftovers.length === 0) return { IsComplete: true, StartedAt };

  world.log.info('The stack waits for what its runs still hold', { leftovers });
  if (world.clock.now() - StartedAt < PATIENCE_MINUTES * 60_000) return { IsComplete: false, StartedAt };
  const named = leftovers
    .slice(0, MOST_NAMED)
    .map(({ type, id, detail = '' }) => `${type} ${id} ${detail}`.slice(0, 200).trim());
  throw new Error(
    `${leftovers.length} left after ${PATIENCE_MINUTES} minutes: ${named.join('; ')}. ` +
      'The sweep goes on trying; `eksbench sweep --stack NAME` lists them. Destroy again once they are gone.',
  );
}
