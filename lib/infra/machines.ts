import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { DefinitionBody, type IChainable, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { StepName } from '../steps/names.ts';
import { except } from './exceptions.ts';
import { poolWorkflow, runWorkflow } from './workflow.ts';

/** The machines are named in advance, because the functions that they invoke need their ARNs. */
export const machineName = (deploymentId: string, machine: 'run' | 'pool'): string => `${deploymentId}-${machine}`;

export class Machines extends Construct {
  readonly run: StateMachine;

  constructor(scope: Construct, id: string, deploymentId: string, functions: Record<StepName, IFunction>) {
    super(scope, id);
    const machine = (name: 'run' | 'pool', workflow: IChainable): StateMachine =>
      new StateMachine(this, name, {
        stateMachineName: machineName(deploymentId, name),
        definitionBody: DefinitionBody.fromChainable(workflow),
      });
    const pool = machine('pool', poolWorkflow(this, functions));
    this.run = machine('run', runWorkflow(this, functions, pool));
    except(this, 'SF1', 'Step Functions keeps the whole history for 90 days, and every step logs with its run id.');
    except(this, 'SF2', "A run's record holds the timing of each phase.");
    except(this, 'IAM5', "These are the versions of our own functions and the pool machine's executions.");
  }
}
