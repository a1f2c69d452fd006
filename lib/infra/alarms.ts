import { Aws, Duration } from 'aws-cdk-lib';
import { Alarm, ComparisonOperator, MathExpression, Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { SWEEP_PERIOD_MINUTES } from '../triggers/rules.ts';
import { admit, allow, type Resources } from './permissions/statements.ts';

export function notificationTopic(scope: Construct, email: string | undefined): Topic {
  const topic = new Topic(scope, 'Notifications', { enforceSSL: true });
  // The TLS rule replaces the topic's default policy, which is what lets alarms publish.
  topic.addToResourcePolicy(admit('cloudwatch', allow('sns', ['Publish'], topic.topicArn)));
  if (email) topic.addSubscription(new EmailSubscription(email));
  return topic;
}

export interface AlarmsProps {
  resources: Resources;
  topic: Topic;
  sweep: IFunction;
  failedEvents: IQueue;
  natGatewayId?: string;
}

/** Over $20 an hour. */
const NAT_GB_AN_HOUR = 500;

export class Alarms extends Construct {
  constructor(scope: Construct, id: string, { resources, topic, sweep, failedEvents, natGatewayId }: AlarmsProps) {
    super(scope, id);
    const period = Duration.minutes(SWEEP_PERIOD_MINUTES * 3);
    const count = (namespace: string, metricName: string, dimensionsMap: Record<string, string>): Metric =>
      new Metric({ namespace, metricName, dimensionsMap, period, statistic: 'Sum' });
    const onAny = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };

    const alarms = [
      new Alarm(this, 'Leak', {
        ...onAny,
        alarmDescription: `A run left something behind that may be billing. \`eksbench sweep --stack ${Aws.STACK_NAME}\` names it.`,
        metric: count('eksbench', 'LeakedRuns', { Deployment: resources.id }),
      }),
      new Alarm(this, 'FailedEvents', {
        ...onAny,
        alarmDescription: `A dropped config, a schedule or a run's end was not handled. It waits in ${failedEvents.queueName}.`,
        metric: failedEvents.metricApproximateNumberOfMessagesVisible(),
      }),
      new Alarm(this, 'DroppedFirings', {
        ...onAny,
        alarmDescription: 'A schedule fired and could not reach its function, so its benchmark did not run.',
        metric: count('AWS/Scheduler', 'InvocationDroppedCount', { ScheduleGroup: resources.scheduleGroup }),
      }),
      new Alarm(this, 'SweepStopped', {
        alarmDescription: `No sweep has succeeded lately, so nothing removes what dead runs leave. See ${sweep.functionName}.`,
        metric: new MathExpression({
          expression: 'FILL(calls, 0) - FILL(errors, 0)',
          usingMetrics: { calls: sweep.metricInvocations(), errors: sweep.metricErrors() },
          period,
        }),
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        threshold: 1,
        evaluationPeriods: 2,
        treatMissingData: TreatMissingData.BREACHING,
      }),
    ];
    if (natGatewayId) {
      const bytes = (name: string): Metric => count('AWS/NATGateway', name, { NatGatewayId: natGatewayId });
      alarms.push(
        new Alarm(this, 'NatTraffic', {
          ...onAny,
          alarmDescription: `Over ${NAT_GB_AN_HOUR} GB crossed the NAT gateway in an hour. maxCost does not count what jobs download or upload.`,
          metric: new MathExpression({
            expression: 'down + up',
            usingMetrics: { down: bytes('BytesInFromDestination'), up: bytes('BytesInFromSource') },
            period: Duration.hours(1),
          }),
          threshold: NAT_GB_AN_HOUR * 1e9,
        }),
      );
    }
    for (const alarm of alarms) alarm.addAlarmAction(new SnsAction(topic));
  }
}
