import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import type { StepName } from '../steps/names.ts';

export type StepFunctions = Record<StepName, IFunction>;
export type Rule = [when: sfn.Condition, next: sfn.IChainable];

/** An account may allow only 10 Lambdas at once, and an idle VPC function fails its first call: these pass in time. */
export function retryPatiently(errors: string[]): sfn.RetryProps {
  return {
    errors,
    interval: Duration.seconds(2),
    backoffRate: 1.5,
    maxDelay: Duration.seconds(30),
    maxAttempts: 200,
    jitterStrategy: sfn.JitterType.FULL,
  };
}

const PASSING_ERRORS = [
  'ThrottledError',
  'Lambda.TooManyRequestsException',
  'Lambda.ServiceException',
  'Lambda.AWSLambdaException',
  'Lambda.SdkClientException',
  'Lambda.ClientExecutionTimeoutException',
  'Lambda.ResourceNotReadyException',
  'Lambda.ResourceConflictException',
];

export const statusIs = (status: string): sfn.Condition => sfn.Condition.stringEquals('$.status', status);

/** The pieces that both machines are made of. */
export class States {
  private readonly scope: Construct;
  private readonly functions: StepFunctions;

  constructor(scope: Construct, functions: StepFunctions) {
    this.scope = scope;
    this.functions = functions;
  }

  /** Calls a step, whose answer becomes the state. The title defaults to the step's name in words. */
  task(step: StepName, title: string = titleOf(step)): sfn.TaskStateBase {
    return new LambdaInvoke(this.scope, title, {
      lambdaFunction: this.functions[step],
      outputPath: '$.Payload',
      retryOnServiceExceptions: false,
    })
      .addRetry({ errors: ['PermanentError', 'InputError'], maxAttempts: 0 })
      .addRetry(retryPatiently(PASSING_ERRORS))
      .addRetry({ errors: [sfn.Errors.ALL], interval: Duration.seconds(1), backoffRate: 2, maxAttempts: 5 });
  }

  /** Calls `task` again for as long as it answers `wait`. Other answers go to the rules that the caller adds. */
  repeat(task: sfn.TaskStateBase, first: Rule[] = []): sfn.Choice {
    const choice = new sfn.Choice(this.scope, `${task.id}: done?`);
    for (const [condition, next] of first) choice.when(condition, next);
    const pause = new sfn.Wait(this.scope, `${task.id}: wait`, { time: sfn.WaitTime.secondsPath('$.seconds') });
    task.next(choice);
    return choice.when(statusIs('wait'), pause.next(task));
  }

  /** Steps in a row, each repeated until done. A failure is recorded and returned, so that siblings end in order. */
  branch(name: string, steps: StepName[], then: sfn.IChainable = this.succeed(`${name} ready`)): sfn.IChainable {
    const failed = this.task('record-failure', `${name} failed`);
    return steps.reduceRight<sfn.IChainable>((next, step) => {
      const task = onFailure(this.task(step), failed);
      this.repeat(task).otherwise(next);
      return task;
    }, then);
  }

  parallel(title: string, ...branches: sfn.IChainable[]): sfn.Parallel {
    return new sfn.Parallel(this.scope, title, { resultPath: sfn.JsonPath.DISCARD }).branch(...branches);
  }

  succeed(title: string): sfn.Succeed {
    return new sfn.Succeed(this.scope, title);
  }
}

export function onFailure<State extends sfn.TaskStateBase | sfn.Parallel>(state: State, next: sfn.IChainable): State {
  // States.ALL leaves out this one error.
  state.addCatch(next, { errors: ['States.DataLimitExceeded'], resultPath: '$.error' });
  state.addCatch(next, { errors: [sfn.Errors.ALL], resultPath: '$.error' });
  return state;
}

function titleOf(step: StepName): string {
  return step.charAt(0).toUpperCase() + step.slice(1).replaceAll('-', ' ');
}
