import { lambdaFailure, StatesError } from '../../../lib/engine/failure.ts';
import { childOutput, execute } from '../../../lib/engine/interpreter.ts';
import { FunctionError } from './lambda.ts';

const MAX_EVENTS = 25_000;
const MAX_STATE_BYTES = 256 * 1024;

/** What a task sees when the service that it calls refuses it. */
function refusal(service, error) {
  const internal = service === 'Lambda' ? 'ServiceException' : 'AWSStepFunctionsException';
  const isOwn = service === 'Lambda' || error.name !== 'ThrottlingException';
  const name = { InternalFailure: internal, TimeoutError: 'SdkClientException' }[error.name];
  return new StatesError(`${service}.${name ?? (isOwn ? error.name : internal)}`, error.message);
}

/** Runs an execution on the product's interpreter, within Step Functions' limits. Its own calls take time too. */
export function runExecution(execution, { definition, resolve }, { cloud, lambda, service, signal }) {
  const { clock } = cloud;
  const caller = { name: 'state-machine' };
  let seed = service.executions.size;
  // ExecutionStarted, and the last event.
  Object.assign(execution, { history: [], eventCount: 2 });

  function invoke(name, payload) {
    const input = { FunctionName: resolve(name), Payload: payload };
    return cloud.call({ caller, service: 'Lambda', operation: 'Invoke', input }, () =>
      // One that had not left when the execution stopped never does.
      signal.aborted ? undefined : lambda.invoke(input.FunctionName, payload),
    );
  }

  const host = {
    async invokeFunction(name, payload) {
      if (service.onTask?.(name, payload) === 'twice') invoke(name, payload).catch(() => {});
      try {
        return await invoke(name, payload);
      } catch (error) {
        throw error instanceof FunctionError ? lambdaFailure(error) : refusal('Lambda', error);
      }
    },
    async runExecution(machine, name, data, parentGone) {
      const input = { stateMachineArn: resolve(machine), name, input: JSON.stringify(data) };
      const child = await cloud
        .call({ caller, service: 'SFN', operation: 'StartExecution', input }, () => service.start(input))
        .catch((error) => Promise.reject(refusal('StepFunctions', error)));
      const stop = () => service.stopsChildren && child.end('ABORTED');
      if (parentGone.aborted) stop();
      parentGone.addEventListener('abort', stop);
      const { status, output, error, cause } = await child.ended;
      parentGone.removeEventListener('abort', stop);
      return childOutput({ status, output: output && JSON.parse(output), error, cause });
    },
    sleep: clock.sleep,
    random() {
      seed = (seed * 48271 + 12345) % 2147483647;
      return (seed % 1000) / 1000;
    },
    record({ type, state, data }) {
      if (signal.aborted) return;
      if (service.keepsHistory) execution.history.push({ at: clock.now(), type, state, data });
      if (++execution.eventCount > MAX_EVENTS) {
        execution.end('FAILED', { error: 'States.Runtime', cause: 'The execution reached 25,000 history events' });
      } else if (type.endsWith('StateExited') && Buffer.byteLength(JSON.stringify(data)) > MAX_STATE_BYTES) {
        execution.end('FAILED', { error: 'States.DataLimitExceeded', cause: `The output of ${state} is over 256 KiB` });
      }
    },
  };

  execute(definition(), JSON.parse(execution.input), host, signal).then(
    ({ status, output, error, cause }) => execution.end(status, { output: JSON.stringify(output), error, cause }),
    (error) => {
      cloud.defects.push(error);
      execution.end('FAILED', { error: 'States.Runtime', cause: error.message });
    },
  );
}
