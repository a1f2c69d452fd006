import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { tolerate } from '../runtime/aws-errors.ts';
import type { World } from '../runtime/world.ts';
import type { RecoveryRequest, RunRequest } from './messages.ts';

/** Step Functions refuses a second execution of one name, so a repeated call starts nothing. */
export async function startRun(
  world: Pick<World, 'aws'>,
  stateMachineArn: string,
  request: RunRequest | RecoveryRequest,
  name: string = request.runId,
): Promise<void> {
  const command = new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(request) });
  await tolerate(world.aws(SFNClient).send(command), 'exists');
}
