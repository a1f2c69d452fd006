import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { StepFunctionsStartExecution } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import { onFailure, type Rule, retryPatiently, States, type StepFunctions, statusIs } from './workflow-states.ts';

/** A step takes up to 15 of an execution's 25,000 history events. The rest are left for retries. */
const HISTORY_FULL = sfn.Condition.numberGreaterThan('$.steps', 600);

/** Plan, then benchmark, then always publish and tear down. */
export function runWorkflow(
  parent: Construct,
  functions: StepFunctions,
  poolMachine: sfn.IStateMachine,
): sfn.IChainable {
  const scope = new Construct(parent, 'RunStates');
  const states = new States(scope, functions);

  const equip = states.parallel(
    'Equip cluster',
    states.branch('System node', ['start-system-node']),
    states.branch('Add-ons', ['install-addons']),
  );
  const benchmark = states.parallel(
    'Benchmark',
    states.branch('Cluster', ['create-cluster'], equip),
    states.branch('Storage', ['create-storage', 'stage-dataset']),
    eachPool(scope, states, poolMachine),
  );

  // Neither branch can fail, since that would stop the other. Finish makes up for what they left undone.
  const publish = onFailure(states.task('publish-results'), states.succeed('Not published yet'));
  const teardown = onFailure(states.task('teardown'), states.succeed('Not verified'));
  states.repeat(teardown).otherwise(states.succeed('Torn down'));
  const clear = onFailure(states.task('clear-cluster'), teardown);
  states.repeat(clear).otherwise(teardown);
  const leave = new sfn.Choice(scope, 'Keep warm?')
    .when(sfn.Condition.isPresent('$.keepWarm'), clear)
    .otherwise(teardown);
  const wrapUp = states.parallel('Wrap up', publish, leave);
  wrapUp
    .next(states.task('finish'))
    .next(
      new sfn.Choice(scope, 'All good?')
        .when(statusIs('succeeded'), states.succeed('Succeeded'))
        .otherwise(new sfn.Fail(scope, 'Failed', { errorPath: '$.error', causePath: '$.cause' })),
    );

  const failed = onFailure(states.task('record-failure', 'Run failed'), wrapUp);
  failed.next(wrapUp);
  onFailure(benchmark, failed).next(wrapUp);
  const plan = onFailure(states.task('plan'), failed);
  states.repeat(plan).when(statusIs('done'), benchmark).otherwise(wrapUp);

  return new sfn.Choice(scope, 'Recovering?').when(sfn.Condition.isPresent('$.recover'), wrapUp).otherwise(plan);
}

/** Each lane is a chain of child executions, so that no history fills up however long it runs. */
function eachPool(scope: Construct, states: States, poolMachine: sfn.IStateMachine): sfn.Map {
  const child = new StepFunctionsStartExecution(scope, 'Run pool', {
    stateMachine: poolMachine,
    integrationPattern: sfn.IntegrationPattern.RUN_JOB,
    name: sfn.JsonPath.format('{}-{}', sfn.JsonPath.stringAt('$.runId'), sfn.JsonPath.uuid()),
    input: sfn.TaskInput.fromObject({
      runId: sfn.JsonPath.stringAt('$.runId'),
      pool: sfn.JsonPath.stringAt('$.pool'),
      slot: sfn.JsonPath.numberAt('$.slot'),
      position: sfn.JsonPath.numberAt('$.position'),
      steps: 0,
    }),
    outputPath: '$.Output',
  }).addRetry(
    retryPatiently([
      'StepFunctions.ExecutionLimitExceededException',
      'StepFunctions.AWSStepFunctionsException',
      'StepFunctions.SdkClientException',
    ]),
  );
  onFailure(child, states.task('record-failure', 'Pool failed')).next(
    new sfn.Choice(scope, 'Pool done?').when(statusIs('released'), states.succeed('Pool done')).otherwise(child),
  );
  return new sfn.Map(scope, 'Each pool', {
    itemsPath: '$.lanes',
    maxConcurrency: 40,
    resultPath: sfn.JsonPath.DISCARD,
  }).itemProcessor(child);
}

/** Start nodes, run each trial, release the nodes. */
export function poolWorkflow(parent: Construct, functions: StepFunctions): sfn.IChainable {
  const scope = new Construct(parent, 'PoolStates');
  const states = new States(scope, functions);

  // A trial's results are copied beside the next trial, or after the release: a slow copy must delay neither.
  const copy = onFailure(
    states.task('copy-results', 'Copy previous results'),
    states.task('record-failure', 'Copy failed'),
  );
  const round = new sfn.Parallel(scope, 'Trial', { outputPath: '$[0]' }).branch(oneTrial(scope, states), copy);
  return round.next(
    new sfn.Choice(scope, 'More trials?')
      .when(statusIs('released'), states.task('copy-results', 'Copy last results'))
      .when(HISTORY_FULL, states.succeed('Hand over'))
      .otherwise(round),
  );
}

/** The lane's next trial, with the start of the nodes before the first and their release after the last. */
function oneTrial(scope: Construct, states: States): sfn.IChainable {
  const release = states.task('release-nodes');
  const failed = onFailure(states.task('record-failure', 'Trials failed'), release);
  failed.next(release);
  const start = onFailure(states.task('start-nodes'), failed);
  const launch = onFailure(states.task('launch-job'), failed);
  const poll = onFailure(states.task('poll-status'), failed);
  const shed = onFailure(states.task('release-nodes', 'Shed nodes'), failed);

  const goOn = states.succeed('Go on');
  const handOver: Rule = [HISTORY_FULL, goOn];
  const stop: Rule = [statusIs('stop'), release];

  states.repeat(start, [stop, handOver]).otherwise(launch);
  states.repeat(launch, [stop, handOver]).otherwise(poll);
  states.repeat(poll, [stop, [sfn.Condition.isPresent('$.keep'), shed], handOver]).otherwise(goOn);

  return new sfn.Choice(scope, 'Nodes started?')
    .when(sfn.Condition.numberGreaterThan('$.position', 0), launch)
    .otherwise(start);
}
