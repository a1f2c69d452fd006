import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { verdict } from '../report/verdict.ts';
import { runKey } from '../results/layout.ts';
import type { RunRecord, Teardown } from '../results/record.ts';
import { summaryOf } from '../results/summary.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import type { RunRef } from '../targets/target.ts';

/** A log line in CloudWatch's embedded metric format, which the stack's alarm watches. */
export function reportLeak(world: World, owner: string): void {
  const metric = {
    Namespace: 'eksbench',
    Dimensions: [['Deployment']],
    Metrics: [{ Name: 'LeakedRuns', Unit: 'Count' }],
  };
  world.log.warn(`Something is left behind by ${owner}`, {
    _aws: { Timestamp: Math.round(world.clock.now()), CloudWatchMetrics: [metric] },
    Deployment: deploymentOf(world).id,
    LeakedRuns: 1,
  });
}

export async function wasAnnounced({ state }: RunRef, status: Teardown['status']): Promise<boolean> {
  return (await state.get('announced')) === status;
}

/** Tells SNS and EventBridge how the run ended: once, and again if its teardown's result changes. */
export async function announce(run: RunRef, record: RunRecord): Promise<void> {
  const { world, state } = run;
  if (record.teardown.status === 'leaked') reportLeak(world, record.id);
  if (await wasAnnounced(run, record.teardown.status)) return;

  const { topicArn, id: deployment } = deploymentOf(world);
  const report = world.results.blobs.locate(runKey(record.id, 'report.html'));
  const { subject, text } = verdict(record);
  const failedExpectations = record.expectations.filter(({ status }) => status === 'failed').length;
  const Detail = JSON.stringify({ ...summaryOf(record), failedExpectations, deployment, report });
  const [, events] = await Promise.all([
    world
      .aws(SNSClient)
      .send(new PublishCommand({ TopicArn: topicArn, Subject: subject, Message: `${text}\n\n${report}` })),
    world
      .aws(EventBridgeClient)
      .send(new PutEventsCommand({ Entries: [{ Source: 'eksbench', DetailType: 'Run Ended', Detail }] })),
  ]);
  if (events.FailedEntryCount) throw new Error(`EventBridge refused the event: ${events.Entries?.[0]?.ErrorMessage}`);
  await state.put('announced', record.teardown.status);
}
