import {
  DescribeExecutionCommand,
  type ExecutionListItem,
  paginateListExecutions,
  SFNClient,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { tolerate } from '../runtime/aws-errors.ts';
import type { World } from '../runtime/world.ts';

export const executionArn = (machineArn: string, name: string): string =>
  `${machineArn.replace(':stateMachine:', ':execution:')}:${name}`;

export interface ExecutionEnd {
  status: string;
  cause?: string;
}

/** An execution that Step Functions no longer knows has the status UNKNOWN. */
export async function describeExecution(world: Pick<World, 'aws'>, arn: string): Promise<ExecutionEnd> {
  const found = await tolerate(
    world.aws(SFNClient).send(new DescribeExecutionCommand({ executionArn: arn })),
    'missing',
  );
  return { status: found?.status ?? 'UNKNOWN', cause: found?.cause ?? found?.error };
}

export async function runningExecutions(world: World, stateMachineArn: string): Promise<ExecutionListItem[]> {
  const running: ExecutionListItem[] = [];
  const query = { stateMachineArn, statusFilter: 'RUNNING', maxResults: 1000 } as const;
  for await (const page of paginateListExecutions({ client: world.aws(SFNClient) }, query))
    running.push(...(page.executions ?? []));
  return running;
}

export async function stopExecution(world: World, arn: string | undefined, cause: string): Promise<void> {
  await tolerate(world.aws(SFNClient).send(new StopExecutionCommand({ executionArn: arn, cause })), 'missing');
}
