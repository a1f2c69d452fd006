import { Validations } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';

/** Records why a construct departs from a rule of cdk-nag's AWS Solutions pack. */
export function except(construct: IConstruct, rule: string, reason: string): void {
  Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
