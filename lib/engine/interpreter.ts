import { setMaxListeners } from 'node:events';
import pMap from 'p-map';
import type { Definition, Retrier, Rule, State, TaskState, WorkState } from './definition.ts';
import { matches, StatesError } from './failure.ts';
import { fill, lookUp, placeResult, select } from './paths.ts';

const PAYLOAD_LIMIT = 256 * 1024;

export interface HistoryEvent {
  /** As Step Functions names it, such as `TaskStateEntered`. */
  type: string;
  state: string;
  data?: unknown;
}

/** What an execution needs from outside. Tasks fail by rejecting with a StatesError. */
export interface Host {
  invokeFunction(functionName: string, payload: unknown): Promise<unknown>;
  /** Runs a child execution to its end and gives its output. `signal` aborts when the parent no longer waits. */
  runExecution(machine: string, name: string, input: unknown, signal: AbortSignal): Promise<unknown>;
  /** Resolves early when `signal` aborts. */
  sleep(ms: number, signal: AbortSignal, why: 'wait' | 'retry'): Promise<void>;
  /** For retry jitter. */
  random(): number;
  record?(event: HistoryEvent): void;
}

export type Outcome =
  { status: 'SUCCEEDED'; output: unknown } | { status: 'FAILED'; error: string; cause: string } | { status: 'ABORTED' };

/** Runs a definition that has passed `checkDefinition`. As in Step Functions, an abort leaves a running function be. */
export async function execute(
  definition: Definition,
  input: unknown,
  host: Host,
  signal: AbortSignal = new AbortController().signal,
): Promise<Outcome> {
  try {
    return { status: 'SUCCEEDED', output: await runStates(definition, input, host, signal) };
  } catch (error) {
    if (signal.aborted) return { status: 'ABORTED' };
    if (error instanceof StatesError) return { status: 'FAILED', error: error.name, cause: error.message };
    throw error;
  }
}

/** A child's output, or the failure that `startExecution.sync:2` gives its parent. */
export function childOutput(outcome: Outcome): unknown {
  if (outcome.status === 'SUCCEEDED') return outcome.output;
  const failure = outcome.status === 'FAILED' ? { Error: outcome.error, Cause: outcome.cause } : {};
  throw new StatesError('States.TaskFailed', JSON.stringify({ Status: outcome.status, ...failure }));
}

interface Transition {
  output: unknown;
  next?: string;
}

async function runStates(definition: Definition, input: unknown, host: Host, signal: AbortSignal): Promise<unknown> {
  let at: Transition = { output: input, next: definition.StartAt };
  while (at.next !== undefined) {
    signal.throwIfAborted();
    const name = at.next;
    const state = definition.States[name];
    if (!state) throw new StatesError('States.Runtime', `there is no state named ${name}`);
    host.record?.({ type: `${state.Type}StateEntered`, state: name, data: at.output });
    at = await runState(name, state, at.output, host, signal);
    signal.throwIfAborted();
    host.record?.({ type: `${state.Type}StateExited`, state: name, data: at.output });
  }
  return at.output;
}

async function runState(
  name: string,
  state: State,
  input: unknown,
  host: Host,
  signal: AbortSignal,
): Promise<Transition> {
  switch (state.Type) {
    case 'Succeed':
      return { output: input };
    case 'Fail':
      throw new StatesError(String(select(input, state.ErrorPath)), String(select(input, state.CausePath)));
    case 'Choice':
      return { output: input, next: state.Choices.find((rule) => holds(rule, input))?.Next ?? state.Default };
    case 'Wait': {
      const seconds = select(input, state.SecondsPath) as number;
      if (!Number.isInteger(seconds) || seconds < 0) {
        throw new StatesError('States.Runtime', `${name} cannot wait ${seconds} seconds`);
      }
      await host.sleep(seconds * 1000, signal, 'wait');
      return { output: input, next: state.Next };
    }
    default:
      return runWork(name, state, input, host, signal);
  }
}

function holds(rule: Rule, data: unknown): boolean {
  if (rule.IsPresent !== undefined) return (lookUp(data, rule.Variable) !== undefined) === rule.IsPresent;
  const value = select(data, rule.Variable);
  if (rule.NumericGreaterThan !== undefined) return typeof value === 'number' && value > rule.NumericGreaterThan;
  return value === rule.StringEquals;
}

async function runWork(
  name: string,
  state: WorkState,
  input: unknown,
  host: Host,
  signal: AbortSignal,
): Promise<Transition> {
  const attempts = new Map<Retrier, number>();
  for (;;) {
    try {
      const result = await (state.Type === 'Task' ? runTask : runBranches)(name, state as never, input, host, signal);
      if (Buffer.byteLength(JSON.stringify(result)) > PAYLOAD_LIMIT) {
        throw new StatesError('States.DataLimitExceeded', `the result of ${name} is over 256 KiB`);
      }
      return {
        output: select(placeResult(input, state.ResultPath, result), state.OutputPath ?? '$'),
        next: state.Next,
      };
    } catch (error) {
      if (signal.aborted || !(error instanceof StatesError)) throw error;
      const retrier = state.Retry?.find(({ ErrorEquals }) => matches(ErrorEquals, error));
      const attempt = (retrier && attempts.get(retrier)) ?? 0;
      if (retrier && attempt < (retrier.MaxAttempts ?? 3)) {
        attempts.set(retrier, attempt + 1);
        await host.sleep(backOffSeconds(retrier, attempt, host) * 1000, signal, 'retry');
        signal.throwIfAborted();
        continue;
      }
      const catcher = state.Catch?.find(({ ErrorEquals }) => matches(ErrorEquals, error));
      if (!catcher) throw error;
      const output = placeResult(input, catcher.ResultPath, { Error: error.name, Cause: error.message });
      return { output, next: catcher.Next };
    }
  }
}

function backOffSeconds(retrier: Retrier, attempt: number, host: Host): number {
  const { IntervalSeconds = 1, BackoffRate = 2, MaxDelaySeconds = Number.POSITIVE_INFINITY } = retrier;
  const seconds = Math.min(IntervalSeconds * BackoffRate ** attempt, MaxDelaySeconds);
  return retrier.JitterStrategy === 'FULL' ? seconds * host.random() : seconds;
}

async function runTask(
  name: string,
  state: TaskState,
  input: unknown,
  host: Host,
  signal: AbortSignal,
): Promise<unknown> {
  const parameters = fill(state.Parameters, input) as Record<string, string>;
  const record = (type: string, data?: unknown): void => host.record?.({ type, state: name, data });
  const start = async (): Promise<unknown> => {
    const { FunctionName = '', Payload, StateMachineArn = '', Name = '', Input } = parameters;
    if (state.Resource.endsWith(':states:::lambda:invoke')) {
      // Through JSON, as a Lambda's answer is.
      return { Payload: JSON.parse(JSON.stringify((await host.invokeFunction(FunctionName, Payload)) ?? null)) };
    }
    if (state.Resource.endsWith(':states:::states:startExecution.sync:2')) {
      record('TaskSubmitted');
      return { Output: await host.runExecution(StateMachineArn, Name, Input, signal) };
    }
    throw new StatesError('States.Runtime', `the resource ${state.Resource} is not implemented`);
  };
  record('TaskScheduled', parameters);
  record('TaskStarted');
  try {
    const result = await unlessAborted(start(), signal);
    record('TaskSucceeded', result);
    return result;
  } catch (error) {
    if (error instanceof StatesError) record('TaskFailed', { error: error.name, cause: error.message });
    throw error;
  }
}

function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** The first branch to fail stops the others, and no further Map item starts. */
async function runBranches(
  name: string,
  state: Exclude<WorkState, TaskState>,
  input: unknown,
  host: Host,
  signal: AbortSignal,
): Promise<unknown[]> {
  const siblings = new AbortController();
  setMaxListeners(0, siblings.signal);
  const record = (type: string): void => host.record?.({ type, state: name });
  const iterate = async (processor: Definition, item: unknown): Promise<unknown> => {
    record('MapIterationStarted');
    const output = await runStates(processor, item, host, siblings.signal);
    record('MapIterationSucceeded');
    return output;
  };
  record(`${state.Type}StateStarted`);
  try {
    const outputs = await unlessAborted(
      state.Type === 'Parallel'
        ? Promise.all(state.Branches.map((branch) => runStates(branch, input, host, siblings.signal)))
        : pMap(select(input, state.ItemsPath) as unknown[], (item) => iterate(state.ItemProcessor, item), {
            concurrency: state.MaxConcurrency,
          }),
      signal,
    );
    record(`${state.Type}StateSucceeded`);
    return outputs;
  } catch (error) {
    siblings.abort();
    record(`${state.Type}StateFailed`);
    throw error;
  }
}
