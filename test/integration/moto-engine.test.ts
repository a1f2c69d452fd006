import { setTimeout as delay } from 'node:timers/promises';
import { SFN } from '@aws-sdk/client-sfn';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lambdaFailure } from '../../lib/engine/failure.ts';
import { execute } from '../../lib/engine/interpreter.ts';
import { fromContext } from '../infra/synth.ts';
import { config, experiment } from '../scenarios/configs.ts';
import { BRISK_SECONDS } from '../sim/aws/model.ts';
import { simulate } from '../sim/harness.ts';
import { listen } from '../sim/http.ts';
import { deployed } from '../sim/template.ts';

const { MOTO_URL: endpoint, MOTO_PORT } = process.env;
const [account, region] = ['123456789012', 'us-east-1'];
const sfn = new SFN({ endpoint, region, credentials: { accessKeyId: 'test', secretAccessKey: 'test' } });
const synthesized = deployed(fromContext().template, { account, region });
const stepAt = (arn) => Object.entries(synthesized.functions).find(([, fn]) => [fn.arn, fn.ref].includes(arn))[0];

/** Runs the real steps in the simulation. Gives one machine's execution, and each task's answers in order. */
async function recorded(machine, prepare) {
  const sim = simulate({ model: { seconds: BRISK_SECONDS } });
  const stack = sim.deploy();
  prepare(sim);
  await stack.run(
    config({ experiments: [experiment({ replicas: '${{ matrix.nodes }}', matrix: { nodes: [1, 2] } })] }),
  );
  const [execution] = stack.executions(machine);
  const ofPool = ({ event }) => 'pool' in event && 'steps' in event;
  const invocations = sim.lambda.invocations.filter((invocation) => ofPool(invocation) === (machine === 'pool'));
  const answers = invocations.map(({ caller, output, error }) => ({
    step: caller.name,
    error,
    // moto waits in real time.
    output: output?.seconds ? { ...output, seconds: 0 } : output,
  }));
  const children = stack.executions('pool').map(({ output }) => ({ step: 'pool', output: JSON.parse(output) }));
  return { execution, answers: [...answers, ...children] };
}

function replay(answers) {
  const left = [...answers];
  return (step) =>
    left.splice(
      left.findIndex((answer) => answer.step === step),
      1,
    )[0];
}

/** Branches interleave differently from one run to the next, so a path is each state's inputs, in order. */
function pathOf(entered) {
  // A Cause holds more fields on AWS, and others again on moto.
  const comparable = (key, value) => (key === 'Cause' ? JSON.parse(value).errorMessage : value);
  const path = {};
  for (const [state, input] of entered) path[state] = [...(path[state] ?? []), JSON.parse(input, comparable)];
  return path;
}

const enteredIn = (history) =>
  history.filter(({ type }) => type.endsWith('StateEntered')).map(({ state, data }) => [state, JSON.stringify(data)]);

async function onOurs(definition, input, next) {
  const history = [];
  const host = {
    async invokeFunction(arn) {
      const { output, error } = next(stepAt(arn));
      if (error) throw lambdaFailure(error);
      return output;
    },
    runExecution: async () => next('pool').output,
    sleep: async () => {},
    random: Math.random,
    record: (event) => history.push(event),
  };
  const { status, error, cause } = await execute(JSON.parse(definition), JSON.parse(input), host);
  return { status, error, cause, path: pathOf(enteredIn(history)) };
}

/**
 * moto cannot start a child execution: it passes the task's parameters to boto with the wrong capitals. So there a
 * function named `pool` answers in the child's place, and the state keeps its parameters, retries and catchers.
 */
function withChildAsFunction(definition) {
  const replace = (_, state) => {
    if (!state?.Resource?.endsWith('startExecution.sync:2')) return state;
    const Parameters = { FunctionName: 'pool', Payload: state.Parameters };
    const OutputPath = state.OutputPath.replace('$.Output', '$.Payload');
    return { ...state, Resource: 'arn:aws:states:::lambda:invoke', Parameters, OutputPath };
  };
  return JSON.stringify(JSON.parse(definition, replace));
}

/** moto calls back for each function. */
const answerMoto = (next) =>
  listen(({ url }) => {
    const name = decodeURIComponent(url.split('/')[3]);
    const { output, error } = next(name === 'pool' ? name : stepAt(name));
    if (!error) return { body: JSON.stringify(output) };
    const body = JSON.stringify({ errorType: error.name, errorMessage: error.message });
    return { headers: { 'x-amz-function-error': 'Unhandled' }, body };
  }, Number(MOTO_PORT));

async function onMoto(definition, input, next) {
  // moto can run only one execution between resets.
  await fetch(`${endpoint}/moto-api/reset`, { method: 'POST' });
  onTestFinished((await answerMoto(next)).close);
  const roleArn = `arn:aws:iam::${account}:role/machine`;
  const { stateMachineArn } = await sfn.createStateMachine({ name: 'machine', definition, roleArn });
  const { executionArn } = await sfn.startExecution({ stateMachineArn, input });
  while ((await sfn.describeExecution({ executionArn })).status === 'RUNNING') await delay(200);
  const { status } = await sfn.describeExecution({ executionArn });
  const { events } = await sfn.getExecutionHistory({ executionArn });
  const entered = events.flatMap(({ stateEnteredEventDetails: it }) => (it ? [[it.name, it.input]] : []));
  const { error, cause } = events.at(-1).executionFailedEventDetails ?? {};
  return { status, error, cause, path: pathOf(entered) };
}

const visits = (path) => Object.fromEntries(Object.entries(path).map(([state, inputs]) => [state, inputs.length]));

/** The first attempt to launch a job dies, which is retried, and the second trial's is refused for good. */
function breakLaunches({ lambda, cloud }) {
  let launches = 0;
  lambda.onInvoke = ({ caller, die }) => caller.name === 'launch-job' && ++launches === 1 && die();
  const isSecond = ({ caller }) =>
    caller.name === 'launch-job' && lambda.invocations.some((it) => it.caller.name === 'poll-status');
  cloud.fault = (call) =>
    isSecond(call) ? Object.assign(new Error('refused'), { name: 'PermanentError' }) : undefined;
}

describe("moto's engine takes the same path as ours", () => {
  test.each([
    ['run', 'a success', 'Succeeded', () => {}],
    ['run', 'a failure', 'Cluster failed', (sim) => sim.compute.failNext('cluster')],
    ['pool', 'a success', 'Shed nodes', () => {}],
    ['pool', 'a failure', 'Trials failed', breakLaunches],
  ])('through the %s machine on %s, by way of %s', async (machine, _, landmark, prepare) => {
    const { execution, answers } = await recorded(machine, prepare);
    const { DefinitionString } = synthesized
      .all('StepFunctions::StateMachine')
      .find(({ ref }) => ref.endsWith(`-${machine}`));
    const ours = await onOurs(DefinitionString, execution.input, replay(answers));
    expect(ours.path).toHaveProperty([landmark]);
    expect([ours.status, visits(ours.path)]).toEqual([execution.status, visits(pathOf(enteredIn(execution.history)))]);
    expect(await onMoto(withChildAsFunction(DefinitionString), execution.input, replay(answers))).toEqual(ours);
  });
});
