import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { activeKey } from '../results/layout.ts';
import { tolerate } from '../runtime/aws-errors.ts';
import type { World } from '../runtime/world.ts';
import type { RecoveryRequest, RunRequest } from './messages.ts';
import { firstHeader, runRef } from './run.ts';

/** Step Functions refuses a second execution of one name, so a repeated call starts nothing. */
export async function startExecution(
  world: World,
  stateMachineArn: string,
  name: string,
  request: RunRequest | RecoveryRequest,
): Promise<void> {
  const command = new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(request) });
  await tolerate(world.aws(SFNClient).send(command), 'exists');
}

/** Also marks the run, so that a sweep gives it a record even if it is aborted before its first step. */
export async function startRun(world: World, stateMachineArn: string, request: RunRequest): Promise<void> {
  const { runId } = request;
  await startExecution(world, stateMachineArn, runId, request);
  await runRef(world, runId).state.create('header', firstHeader(world, request, 'eks'));
  await world.results.blobs.put(activeKey(runId), 'eks');
}
