import { Logger } from '@aws-lambda-powertools/logger';
import type { Context } from 'aws-lambda';
import { awsResults } from '../results/aws-results.ts';
import type { Results } from '../results/results.ts';
import { awsClients } from './aws.ts';
import { deploymentOf } from './deployment.ts';
import { messageOf } from './errors.ts';
import { system } from './system.ts';
import type { Log, World } from './world.ts';

/** Left alone, the SDK waits on a dead connection until the Lambda times out, with the GPUs billing. */
const ANSWER_MS = 30_000;

/** Makes a Lambda handler of a step or a trigger. */
export function serve<Event, Output>(
  step: (world: World, event: Event) => Promise<Output>,
): (event: Event, context: Context) => Promise<Output> {
  const logger = new Logger({ serviceName: 'eksbench' });
  const aws = awsClients({ requestHandler: { requestTimeout: ANSWER_MS, throwOnRequestTimeout: true } });
  let results: Results | undefined;

  return async (event, context) => {
    logger.addContext(context);
    const { runId } = event as { runId?: string };
    const log: Log = {
      info: (message, details) => logger.info(message, { runId, ...details }),
      warn: (message, details) => logger.warn(message, { runId, ...details }),
    };
    results ??= awsResults(aws, deploymentOf(system));
    const deadline = system.clock.now() + context.getRemainingTimeInMillis();
    try {
      return await step({ ...system, log, aws, results, deadline }, event);
    } catch (error) {
      logger.error(messageOf(error), { runId });
      throw error;
    }
  };
}
