import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { ACTIVE, RUNS } from '../../results/layout.ts';
import { DROP_ZONE, SECRET_PREFIX, UPLOADS } from '../../runtime/deployment.ts';
import { allow, arns, bucketArn, objects, type Resources } from './statements.ts';

/** No role can write to the drop zone, so no run can start another. */
export function keepRunState({ bucket }: Resources): PolicyStatement[] {
  const actions = ['GetObject', 'PutObject', 'DeleteObject', 'AbortMultipartUpload'];
  return [
    allow('s3', actions, objects(bucket, `${RUNS}*`, `${ACTIVE}*`, 'leases/*')),
    // With a prefix condition here, reading an absent key would be denied instead of not found.
    allow('s3', ['ListBucket'], bucketArn(bucket)),
  ];
}

export function readConfigs({ bucket }: Resources): PolicyStatement {
  return allow('s3', ['GetObject', 'GetObjectVersion'], objects(bucket, `${DROP_ZONE}*`, `${UPLOADS}*`));
}

export function readDatasets(buckets: string[]): PolicyStatement[] {
  if (buckets.length === 0) return [];
  const contents = buckets.flatMap((bucket) => objects(bucket, '*'));
  return [allow('s3', ['ListBucket'], buckets.map(bucketArn)), allow('s3', ['GetObject'], contents)];
}

export function readSecrets(): PolicyStatement {
  return allow('secretsmanager', ['GetSecretValue'], arns('secretsmanager', `secret:${SECRET_PREFIX}*`));
}

export function keepIndex({ table }: Resources): PolicyStatement {
  return allow('dynamodb', ['Query', 'PutItem'], arns('dynamodb', `table/${table}`));
}

export function announce({ topicArn }: Resources): PolicyStatement[] {
  return [allow('sns', ['Publish'], topicArn), allow('events', ['PutEvents'], arns('events', 'event-bus/default'))];
}

const executionsOf = (machineArn: string): string => `${machineArn.replace(':stateMachine:', ':execution:')}:*`;

export function startRuns({ runMachineArn }: Resources): PolicyStatement[] {
  return [
    allow('states', ['StartExecution'], runMachineArn),
    allow('states', ['DescribeExecution'], executionsOf(runMachineArn)),
  ];
}

export function stopRuns({ runMachineArn, poolMachineArn }: Resources): PolicyStatement[] {
  const machines = [runMachineArn, poolMachineArn];
  return [
    allow('states', ['ListExecutions'], machines),
    allow('states', ['DescribeExecution', 'StopExecution'], machines.map(executionsOf)),
  ];
}

export const schedulesOf = ({ scheduleGroup }: Resources): string[] => arns('scheduler', `schedule/${scheduleGroup}/*`);
