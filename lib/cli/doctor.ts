import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import type { Check } from '../results/record.ts';
import type { AwsClients } from '../runtime/aws.ts';
import { DEFAULT_STACK } from '../runtime/deployment.ts';
import { InputError, messageOf } from '../runtime/errors.ts';
import { system } from '../runtime/system.ts';
import { limitOf } from '../targets/eks/checks/quota.ts';
import { quotaOf } from '../targets/eks/checks/quota-codes.ts';
import { awsAdvice } from './aws-advice.ts';
import { cliClients } from './clients.ts';
import { EXIT, print, printable, printJson } from './output.ts';
import { openStack } from './stack.ts';

/** The smallest GPU instance of each quota, and its vCPUs. */
const GPU_TYPES = { 'g6.xlarge': 4, 'p4d.24xlarge': 96 };
const RECENT_RUNS = 200;
/** With fewer, jobs are polled now and then instead of watched. */
const AMPLE_LAMBDAS = 100;
const MARKS: Record<Check['status'], string> = { passed: 'ok', failed: 'FAILED', 'not-made': 'skipped' };

/** A check fails when the user can put it right. Any other error means that it could not be made. */
async function check(
  name: string,
  look: () => Promise<string>,
  otherwise: Check['status'] = 'not-made',
): Promise<Check> {
  try {
    return { name, status: 'passed', detail: await look() };
  } catch (error) {
    const advice = error instanceof InputError ? error.message : awsAdvice(error);
    return { name, status: advice ? 'failed' : otherwise, detail: advice ?? messageOf(error).replace(/\s+/g, ' ') };
  }
}

async function identity(aws: AwsClients, hasRegion: boolean): Promise<string> {
  const sts = aws(STSClient, hasRegion ? {} : { region: 'us-east-1' });
  return (await sts.send(new GetCallerIdentityCommand({}))).Arn ?? '';
}

async function deployment(aws: AwsClients, name: string): Promise<string> {
  const { bucket, results } = await openStack(aws, name);
  const leaked = (await results.index.runs({ limit: RECENT_RUNS })).filter(({ teardown }) => teardown === 'leaked');
  if (leaked.length > 0) {
    const ids = leaked.map(({ id }) => id).join(', ');
    throw new InputError(`These runs left something behind: ${ids}. Run \`eksbench sweep --stack ${name}\`.`);
  }
  return `stack ${name}, with the bucket ${bucket}`;
}

async function gpuQuota(aws: AwsClients): Promise<string> {
  const quotas = await Promise.all(
    Object.entries(GPU_TYPES).map(async ([type, needed]) => {
      const { code = '', name } = quotaOf(type, false) ?? {};
      const vcpus = await limitOf({ aws }, 'ec2', code);
      const lack = vcpus < needed ? ` (one ${type} needs ${needed}: ask Service Quotas to raise ${code})` : '';
      return { usable: vcpus >= needed, text: `${vcpus} vCPUs of ${name}${lack}` };
    }),
  );
  const detail = quotas.map(({ text }) => text).join('; ');
  if (!quotas.some(({ usable }) => usable)) throw new InputError(detail);
  return detail;
}

async function lambdaQuota(aws: AwsClients): Promise<string> {
  const { AccountLimit } = await aws(LambdaClient).send(new GetAccountSettingsCommand({}));
  const lambdas = AccountLimit?.UnreservedConcurrentExecutions ?? 0;
  const advice = ' (runs work, but notice the end of a trial later: ask Service Quotas to raise L-B99A9384)';
  return `${lambdas} at once${lambdas < AMPLE_LAMBDAS ? advice : ''}`;
}

async function awsChecks(stack: string): Promise<Check[]> {
  const aws = cliClients();
  const region = await check('region', () => aws(STSClient).config.region());
  const credentials = await check('credentials', () => identity(aws, region.status === 'passed'), 'failed');
  const basics = [credentials, region];
  if (basics.some(({ status }) => status !== 'passed')) return basics;
  const account = await Promise.all([
    check('deployment', () => deployment(aws, stack)),
    check('GPU quota', () => gpuQuota(aws)),
    check('Lambda quota', () => lambdaQuota(aws)),
  ]);
  return [...basics, ...account];
}

/** Only target kubernetes uses it, so its absence is no fault. */
async function kubeconfigCheck(): Promise<Check> {
  const found = await check('kubeconfig', async () => {
    const api = await system.connect({ type: 'kubeconfig' });
    return `context ${api.context}, Kubernetes ${await api.version()}`;
  });
  return found.status === 'passed' ? found : { ...found, detail: `${found.detail} (only target kubernetes needs it)` };
}

export async function main(_: string[], options: { stack?: string; json?: boolean }): Promise<number> {
  const checks = (await Promise.all([awsChecks(options.stack ?? DEFAULT_STACK), kubeconfigCheck()])).flat();
  const lines = checks.map(({ name, status, detail }) => `${MARKS[status].padEnd(8)}${name.padEnd(14)}${detail}`);
  if (options.json) printJson({ checks });
  else print(printable(lines.join('\n')));
  return checks.some(({ status }) => status === 'failed') ? EXIT.failed : EXIT.ok;
}
