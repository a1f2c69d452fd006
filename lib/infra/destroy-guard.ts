import { CustomResource, Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Provider } from 'aws-cdk-lib/custom-resources';
import { Construct } from 'constructs';
import { DESTROY_POLL_SECONDS, type GuardProperties } from '../triggers/rules.ts';
import { except } from './exceptions.ts';

export interface DestroyGuardProps extends GuardProperties {
  handler: IFunction;
  logGroup: ILogGroup;
}

/** Holds up `cdk destroy` until no run has anything left, and fails it otherwise. */
export class DestroyGuard extends Construct {
  readonly resource: CustomResource;

  constructor(scope: Construct, id: string, { handler, logGroup, ...properties }: DestroyGuardProps) {
    super(scope, id);
    const provider = new Provider(this, 'Provider', {
      onEventHandler: handler,
      isCompleteHandler: handler,
      queryInterval: Duration.seconds(DESTROY_POLL_SECONDS),
      totalTimeout: Duration.hours(1),
      logGroup,
    });
    this.resource = new CustomResource(this, 'Resource', {
      serviceToken: provider.serviceToken,
      resourceType: 'Custom::EksbenchDestroyGuard',
      properties,
    });
    for (const rule of ['IAM4', 'IAM5', 'L1', 'SF1', 'SF2']) {
      except(provider, rule, "The CDK's provider framework makes these resources, which only relay to our function.");
    }
  }
}
