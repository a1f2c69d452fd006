import { Aws, Duration } from 'aws-cdk-lib';
import { type EventPattern, Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsDestination } from 'aws-cdk-lib/aws-lambda-destinations';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import {
  configChangedPattern,
  executionEndedPattern,
  firingInput,
  SWEEP_PERIOD_MINUTES,
  type TriggerName,
} from '../triggers/rules.ts';
import { except } from './exceptions.ts';
import { admit, allow, type Resources } from './permissions/statements.ts';
import type { ConfigSchedule } from './props.ts';

export interface TriggersProps {
  resources: Resources;
  functions: Record<TriggerName, IFunction>;
}

export function schedulerRole(scope: Construct, targetArn: string): Role {
  return new Role(scope, 'SchedulerRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
      conditions: { StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID } },
    }),
    inlinePolicies: { fire: new PolicyDocument({ statements: [allow('lambda', ['InvokeFunction'], targetArn)] }) },
  });
}

function deliver(scope: Construct, id: string, eventPattern: EventPattern, to: IFunction, failed: Queue): void {
  // By ARN, or the queue's policy would name the rule, and so could not outlast it in a destroy.
  const deadLetterQueue = Queue.fromQueueArn(scope, `${id}Failures`, failed.queueArn);
  new Rule(scope, id, { eventPattern, targets: [new LambdaFunction(to, { deadLetterQueue })] });
}

/** What cleans up after runs. It outlasts a `cdk destroy` that fails, and goes on trying. */
export class Cleaners extends Construct {
  /** Events that could not be delivered or handled. */
  readonly failedEvents: Queue;

  constructor(scope: Construct, id: string, { resources, functions }: TriggersProps) {
    super(scope, id);
    this.failedEvents = new Queue(this, 'FailedEvents', {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
    });
    this.failedEvents.addToResourcePolicy(admit('events', allow('sqs', ['SendMessage'], this.failedEvents.queueArn)));
    except(this.failedEvents, 'SQS3', 'This is itself the dead-letter queue.');
    for (const name of ['config-changed', 'schedule-fired', 'execution-ended'] as const) {
      functions[name].configureAsyncInvoke({ onFailure: new SqsDestination(this.failedEvents) });
    }
    const ended = executionEndedPattern(resources.runMachineArn);
    deliver(this, 'ExecutionEnded', ended, functions['execution-ended'], this.failedEvents);

    // The next sweep is the retry, so sweeps never pile up behind a throttle.
    const period = Duration.minutes(SWEEP_PERIOD_MINUTES);
    functions.sweep.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: period });
    new Rule(this, 'Sweep', { schedule: Schedule.rate(period), targets: [new LambdaFunction(functions.sweep)] });
  }
}

/** What starts runs. */
export class Starters extends Construct {
  constructor(
    scope: Construct,
    id: string,
    props: TriggersProps & { schedules: ConfigSchedule[]; failedEvents: Queue },
  ) {
    super(scope, id);
    const { resources, functions } = props;
    const changed = configChangedPattern(resources.bucket);
    deliver(this, 'ConfigChanged', changed, functions['config-changed'], props.failedEvents);
    props.schedules.forEach(({ key, expression, timeZone }, index) => {
      new CfnSchedule(this, `Schedule${index}`, {
        groupName: resources.scheduleGroup,
        description: key,
        scheduleExpression: expression,
        scheduleExpressionTimezone: timeZone,
        flexibleTimeWindow: { mode: 'OFF' },
        target: {
          arn: resources.scheduleTargetArn,
          roleArn: resources.roles.scheduler,
          input: firingInput(key, 'stack'),
        },
      });
    });
  }
}
