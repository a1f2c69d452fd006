import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import * as s3 from '@aws-sdk/client-s3';
import { CreateScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { describe, expect, test } from 'vitest';
import { simulate } from './harness.ts';

function account(options) {
  const sim = simulate(options);
  const stack = sim.deploy();
  stack.sweeps = false;
  const { aws } = stack.world('user');
  return { sim, stack, aws, Bucket: 'datasets', send: (command) => aws(s3.S3Client).send(command) };
}

const nameOf = (promise) =>
  promise.then(
    () => 'ok',
    (error) => error.name,
  );

describe('calls', () => {
  test('take their time, side by side, and are logged with their role', async () => {
    const { sim, send, Bucket } = account();
    const start = sim.clock.now();
    await Promise.all(['a', 'b'].map((Key) => send(new s3.PutObjectCommand({ Bucket, Key, Body: Key }))));
    expect(sim.clock.now() - start).toBe(200);
    expect(sim.cloud.calls[1]).toMatchObject({ service: 'S3', operation: 'PutObject', caller: { name: 'user' } });
  });

  test('are tried three times when throttled', async () => {
    const { sim, send, Bucket } = account();
    sim.cloud.fault = () => 'throttle';
    expect(await nameOf(send(new s3.PutObjectCommand({ Bucket, Key: 'a' })))).toBe('SlowDown');
    expect(sim.cloud.calls.map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
  });

  test('whose reply is lost take effect, and are sent again with the same token', async () => {
    const { sim, aws, send, Bucket } = account();
    sim.cloud.fault = ({ attempt }) => (attempt === 1 ? 'lose-reply' : undefined);
    const put = send(new s3.PutObjectCommand({ Bucket, Key: 'a', IfNoneMatch: '*' }));
    expect(await nameOf(put)).toBe('PreconditionFailed');
    const schedule = { Name: 'a', ScheduleExpression: 'rate(1 day)', FlexibleTimeWindow: { Mode: 'OFF' } };
    const create = new CreateScheduleCommand({ ...schedule, Target: { Arn: 'a', RoleArn: 'a' } });
    expect(await nameOf(aws(SchedulerClient).send(create))).toBe('ok');
  });
});

describe('limits', () => {
  test('S3 pages keys and folders', async () => {
    const { sim, aws, Bucket } = account({ pageSize: 2 });
    for (const key of ['p/a', 'p/b/1', 'p/b/2', 'p/c', 'q']) sim.s3.put(Bucket, key, '');
    const pages = [];
    const listing = s3.paginateListObjectsV2({ client: aws(s3.S3Client) }, { Bucket, Prefix: 'p/', Delimiter: '/' });
    for await (const { Contents, CommonPrefixes = [] } of listing) {
      pages.push([...Contents.map(({ Key }) => Key), ...CommonPrefixes.map(({ Prefix }) => Prefix)]);
    }
    expect(pages).toEqual([['p/a', 'p/b/'], ['p/c']]);
  });

  test('S3 refuses a small part that is not the last', async () => {
    const { send, Bucket } = account();
    const { UploadId } = await send(new s3.CreateMultipartUploadCommand({ Bucket, Key: 'a' }));
    const upload = { Bucket, Key: 'a', UploadId };
    const Parts = [];
    for (const PartNumber of [1, 2]) {
      Parts.push({
        PartNumber,
        ETag: (await send(new s3.UploadPartCommand({ ...upload, PartNumber, Body: 'x' }))).ETag,
      });
    }
    const complete = new s3.CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } });
    expect(await nameOf(send(complete))).toBe('EntityTooSmall');
  });

  test('DynamoDB refuses an item over 400 KB', async () => {
    const { stack, aws } = account();
    const Item = { pk: { S: 'a' }, sk: { S: 'b' }, data: { S: 'x'.repeat(400 * 1024) } };
    const put = aws(DynamoDBClient).send(new PutItemCommand({ TableName: stack.deployment.table, Item }));
    expect(await nameOf(put)).toBe('ValidationException');
  });

  test('Step Functions uses a name once, and ends an execution at 25,000 events', async () => {
    const { sim, aws } = account();
    const stateMachineArn = 'arn:aws:states:us-east-1:111122223333:stateMachine:loop';
    const States = { Wait: { Type: 'Wait', SecondsPath: '$.seconds', Next: 'Wait' } };
    sim.machines.add(stateMachineArn, () => ({ StartAt: 'Wait', States }));
    const start = (input) =>
      nameOf(aws(SFNClient).send(new StartExecutionCommand({ stateMachineArn, name: 'a', input })));
    expect([await start('{"seconds":1}'), await start('{"seconds":1}')]).toEqual(['ok', 'ok']);
    expect(await start('{"seconds":2}')).toBe('ExecutionAlreadyExists');
    await sim.settle();
    expect([...sim.machines.executions.values()]).toMatchObject([{ status: 'FAILED', eventCount: 25_001 }]);
  });

  test('Lambda throttles beyond the concurrency, and kills a function at its timeout', async () => {
    const { sim } = account({ lambdaConcurrency: 1 });
    let laps = 0;
    const forever = async ({ clock }) => {
      for (; ; laps++) await clock.sleep(61_000);
    };
    sim.lambda.add({ arn: 'slow', timeoutMs: 900_000, start: () => forever });
    const ends = await Promise.all([nameOf(sim.lambda.invoke('slow', {})), nameOf(sim.lambda.invoke('slow', {}))]);
    await sim.settle();
    expect([...ends, laps]).toEqual(['Sandbox.Timedout', 'TooManyRequestsException', 14]);
  });
});
