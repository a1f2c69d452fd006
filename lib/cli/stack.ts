import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { awsResults } from '../results/aws-results.ts';
import type { Results } from '../results/results.ts';
import type { AwsClients } from '../runtime/aws.ts';
import { tolerate } from '../runtime/aws-errors.ts';
import { InputError } from '../runtime/errors.ts';

/** A deployment, as its stack's outputs describe it. */
export interface Stack {
  name: string;
  bucket: string;
  runMachineArn: string;
  sweepFunction: string;
  results: Results;
}

export async function openStack(aws: AwsClients, name: string): Promise<Stack> {
  const client = aws(CloudFormationClient);
  // CloudFormation calls a missing stack a validation error.
  const found = await tolerate(client.send(new DescribeStacksCommand({ StackName: name })), 'invalid');
  const stack = found?.Stacks?.[0];
  if (!stack) {
    const where = await client.config.region();
    throw new InputError(
      `There is no stack named ${name} in ${where}. Deploy it with \`npx cdk deploy\`, or name yours with --stack.`,
    );
  }
  // In a user's own stack the keys start with the construct's id, and other outputs may end like ours.
  const outputs = new Map(stack.Outputs?.map(({ OutputKey = '', OutputValue }) => [OutputKey, OutputValue]));
  const prefix = [...outputs.keys()].find((key) => key.endsWith('RunMachineArn'))?.replace(/RunMachineArn$/, '');
  const output = (suffix: string): string => {
    const value = outputs.get(`${prefix}${suffix}`);
    if (!value)
      throw new InputError(
        `Stack ${name} (${stack.StackStatus}) has no ${suffix} output, so it is no eksbench deployment yet.`,
      );
    return value;
  };
  const bucket = output('BucketName');
  return {
    name,
    bucket,
    runMachineArn: output('RunMachineArn'),
    sweepFunction: output('SweepFunctionName'),
    results: awsResults(aws, { bucket, table: output('TableName') }),
  };
}
