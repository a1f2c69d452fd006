import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SNS } from '@aws-sdk/client-sns';
import { onTestFinished } from 'vitest';
import { fromContext } from '../../infra/synth.ts';
import { computeServices } from '../../sim/aws/index.ts';
import { BRISK_SECONDS } from '../../sim/aws/model.ts';
import { Cloud } from '../../sim/cloud.ts';
import { serveAws } from '../../sim/http.ts';
import { eventBridgeService } from '../../sim/services/eventbridge.ts';
import { lambdaService } from '../../sim/services/lambda.ts';
import { schedulerService } from '../../sim/services/scheduler.ts';
import { stepFunctionsService } from '../../sim/services/step-functions.ts';
import { deployed } from '../../sim/template.ts';
import { bundledFunctions } from './functions.ts';
import { labEndpoint, standInForEks } from './lab-cluster.ts';

/** moto's own. */
const account = '123456789012';
const region = 'us-east-1';
const ON_MOTO = ['S3', 'DYNAMODB', 'SECRETS_MANAGER', 'SNS'];
const LONGEST_WAIT_MS = 1000;

/** Real time, in which a Wait state is cut short. */
function briskClock() {
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  return {
    now: Date.now,
    sleep: (ms, signal) =>
      ended.signal.aborted
        ? new Promise(() => {})
        : delay(Math.min(ms, LONGEST_WAIT_MS), undefined, { signal }).catch(() => {}),
    after: (ms, fire) => setTimeout(() => ended.signal.aborted || fire(), ms).unref(),
  };
}

async function createStores(stack) {
  const moto = {
    endpoint: process.env.MOTO_URL,
    region,
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  };
  const [s3, dynamodb, sns, secrets] = [S3, DynamoDB, SNS, SecretsManager].map((type) => new type(moto));
  const [{ ref: Bucket, VersioningConfiguration }] = stack.all('S3::Bucket');
  const [{ ref: TableName, KeySchema, AttributeDefinitions, BillingMode }] = stack.all('DynamoDB::Table');
  await s3.createBucket({ Bucket });
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration });
  await dynamodb.createTable({ TableName, KeySchema, AttributeDefinitions, BillingMode });
  await sns.createTopic({ Name: stack.deployment.topicArn.split(':').at(-1) });
  return { s3, dynamodb, secrets };
}

let template = null;

/**
 * The synthesized stack, brought to life: its functions from their bundles, its definitions on the interpreter, its
 * rules on a simulated bus, its stores on moto, and EKS simulated in front of the lab.
 */
export async function deployPipeline() {
  template ??= fromContext().template;
  const clock = briskClock();
  const compute = computeServices({
    clock,
    region,
    account,
    model: { seconds: BRISK_SECONDS },
    endpoint: labEndpoint(),
  });
  const store = `eksbench-${randomBytes(4).toString('hex')}`;
  const stack = deployed(template, { account, region, bucket: store, table: store, ...compute.network });
  const functions = Object.values(stack.functions);
  const stores = await createStores(stack);

  const callerOf = (roleArn) => {
    const { VpcConfig } = functions.find(({ Role }) => Role === roleArn);
    return { roleArn, inVpc: VpcConfig !== undefined, securityGroupIds: VpcConfig?.SecurityGroupIds };
  };
  const lab = await standInForEks(compute, callerOf);
  const cloud = new Cloud({ clock, region, apiCallMs: 0 });
  const server = await serveAws(cloud, (key) => callerOf(compute.roleOfKey(key)));
  onTestFinished(server.close);
  const lambda = bundledFunctions(functions, region, ({ Role }) => {
    const keys = compute.credentials(Role);
    return {
      ...{ AWS_ACCESS_KEY_ID: keys.accessKeyId, AWS_SECRET_ACCESS_KEY: keys.secretAccessKey },
      ...{ AWS_SESSION_TOKEN: keys.sessionToken, AWS_EC2_METADATA_DISABLED: 'true', AWS_ENDPOINT_URL: server.url },
      ...Object.fromEntries(ON_MOTO.map((service) => [`AWS_ENDPOINT_URL_${service}`, process.env.MOTO_URL])),
    };
  });

  const common = { clock, cloud, region, account, lambda };
  const events = eventBridgeService(common);
  const machines = stepFunctionsService({ ...common, events });
  cloud.add(compute.services);
  cloud.add({ EventBridge: events.operations, SFN: machines.operations });
  cloud.add({ Scheduler: schedulerService(common).operations, Lambda: lambdaService({ clock }).operations });
  for (const { ref, DefinitionString } of stack.all('StepFunctions::StateMachine')) {
    machines.add(ref, () => JSON.parse(DefinitionString), String);
  }
  const deliveries = [];
  for (const { EventPattern, Targets } of stack.all('Events::Rule').filter((rule) => rule.EventPattern)) {
    const { Arn } = Targets[0];
    if (functions.some(({ arn }) => arn === Arn)) {
      events.addRule(EventPattern, (event) => deliveries.push(lambda.invoke(Arn, event).catch(() => {})));
    }
  }

  const Bucket = store;
  const read = async (Key, VersionId = undefined) =>
    (await stores.s3.getObject({ Bucket, Key, VersionId })).Body.transformToString();
  return {
    ...{ ...stores, stack, compute, cloud, lab, lambda, events, machines, read },
    /** Puts a file in the bucket. moto has no way to a bus of ours, so the event that S3 sends is sent here. */
    async put(key, Body) {
      const { VersionId, ETag } = await stores.s3.putObject({ Bucket, Key: key, Body });
      const object = { key, 'version-id': VersionId, etag: JSON.parse(ETag), sequencer: Date.now().toString(16) };
      events.emit({ source: 'aws.s3', 'detail-type': 'Object Created', detail: { bucket: { name: Bucket }, object } });
    },
    /** Resolves when no event is under way and no execution is running. */
    async settle() {
      const running = () => [...machines.executions.values()].filter(({ status }) => status === 'RUNNING');
      for (let seen = -1; seen < deliveries.length || running().length; await delay(2 * LONGEST_WAIT_MS)) {
        seen = deliveries.length;
        await Promise.all([...deliveries, ...running().map(({ ended }) => ended)]);
      }
      await lab.emptied;
    },
    async keys(Prefix = '') {
      const keys = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client: stores.s3 }, { Bucket, Prefix })) {
        keys.push(...Contents.map(({ Key }) => Key));
      }
      return keys;
    },
  };
}
