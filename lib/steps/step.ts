import { faultOf } from '../runtime/aws-errors.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';

/** The state machine retries this for far longer than other errors. */
class ThrottledError extends Error {
  override name = 'ThrottledError';
}

/** Ties a step to the functions of a target that it needs. */
export function bind<Needs, Input, Output>(
  step: (world: World, input: Input, needs: Needs) => Promise<Output>,
  needs: Needs,
): (world: World, input: Input) => Promise<Output> {
  return async (world, input) => {
    try {
      return await step(world, input, needs);
    } catch (error) {
      throw faultOf(error) === 'throttled' ? new ThrottledError(messageOf(error)) : error;
    }
  };
}
