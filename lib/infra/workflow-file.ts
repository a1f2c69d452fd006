import { App, Stack } from 'aws-cdk-lib';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { type IChainable, StateGraph, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { checkDefinition, type Definition } from '../engine/definition.ts';
import { STEP_NAMES } from '../steps/names.ts';
import { poolWorkflow, runWorkflow } from './workflow.ts';
import type { StepFunctions } from './workflow-states.ts';

/** Both definitions as the interpreter takes them: a function is named by its step, and the child machine is `pool`. */
export function workflowFile(): { run: Definition; pool: Definition } {
  const stack = new Stack(new App(), 'Workflow');
  const arn = (service: string, resource: string): string => `arn:aws:${service}:region:account:${resource}`;
  const functions = Object.fromEntries(
    STEP_NAMES.map((step) => [step, LambdaFunction.fromFunctionArn(stack, step, arn('lambda', `function:${step}`))]),
  ) as StepFunctions;
  const pool = StateMachine.fromStateMachineArn(stack, 'pool', arn('states', 'stateMachine:pool'));

  const render = (chain: IChainable): Definition => {
    const graph = stack.resolve(new StateGraph(chain.startState, 'workflow').toGraphJson());
    const definition: Definition = JSON.parse(JSON.stringify(graph), (field, value) => {
      if (field === 'FunctionName' || field === 'StateMachineArn') return value.split(':').at(-1);
      // The partition is the only token in a task's resource.
      if (value?.Ref === 'AWS::Partition') return 'aws';
      return value?.['Fn::Join']?.[1].join('') ?? value;
    });
    checkDefinition(definition);
    return definition;
  };
  return { run: render(runWorkflow(stack, functions, pool)), pool: render(poolWorkflow(stack, functions)) };
}
