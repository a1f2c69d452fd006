import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import { takeSlot } from './slots.ts';

const NEW_ACCOUNT_LAMBDAS = 10;

/** What a deployment shares between its runs. The CLI has no such limits. */
export interface Turns {
  /** Says whether the run may start. It may ask again, and then keeps the slot that it has. */
  take(world: World, runId: string): Promise<boolean>;
  /** How many pollers a run may keep busy, so that half of the account's Lambdas stay free for teardown. */
  pollers(world: World): Promise<number>;
}

export const deploymentTurns: Turns = {
  take: takeSlot,

  async pollers(world) {
    const settings = await world
      .aws(LambdaClient)
      .send(new GetAccountSettingsCommand({}))
      .catch(() => undefined);
    const lambdas = settings?.AccountLimit?.UnreservedConcurrentExecutions ?? NEW_ACCOUNT_LAMBDAS;
    return Math.floor(lambdas / 2 / deploymentOf(world).maxConcurrentRuns);
  },
};
