import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { listLeases, readLease, swapLease } from '../results/lease.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';

interface Slot {
  runId: string | null;
}

const NEW_ACCOUNT_LAMBDAS = 10;

/** What a deployment shares between its runs. The CLI has no such limits. */
export interface Turns {
  /** Says whether the run may start. It may ask again, and then keeps the slot that it has. */
  take(world: World, runId: string): Promise<boolean>;
  /** How many pollers a run may keep busy, so that half of the account's Lambdas stay free for teardown. */
  pollers(world: World): Promise<number>;
}

export const deploymentTurns: Turns = {
  async take(world, runId) {
    const names = Array.from({ length: deploymentOf(world).maxConcurrentRuns }, (_, index) => `slots/${index}`);
    const slots = await Promise.all(names.map(async (name) => ({ name, seen: await readLease<Slot>(world, name) })));
    if (slots.some(({ seen }) => seen?.value.runId === runId)) return true;
    for (const { name, seen } of slots.filter((slot) => !slot.seen?.value.runId)) {
      if (await swapLease<Slot>(world, name, seen, { runId })) return true;
      if ((await readLease<Slot>(world, name))?.value.runId === runId) return true;
    }
    return false;
  },

  async pollers(world) {
    const settings = await world
      .aws(LambdaClient)
      .send(new GetAccountSettingsCommand({}))
      .catch(() => undefined);
    const lambdas = settings?.AccountLimit?.UnreservedConcurrentExecutions ?? NEW_ACCOUNT_LAMBDAS;
    return Math.floor(lambdas / 2 / deploymentOf(world).maxConcurrentRuns);
  },
};

export async function releaseSlot(world: World, runId: string): Promise<void> {
  const release = async (name: string): Promise<void> => {
    const seen = await readLease<Slot>(world, name);
    if (seen?.value.runId === runId) await swapLease<Slot>(world, name, seen, { runId: null });
  };
  await Promise.all((await listLeases(world, 'slots')).map(release));
}
