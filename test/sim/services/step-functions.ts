import { setMaxListeners } from 'node:events';
import { awsError } from '../aws/errors.ts';
import { runExecution } from './execution.ts';

const MAX_INPUT_BYTES = 256 * 1024;
const BAD_NAME = /[\s<>{}[\]?*"#%\\^|~`$&,;:/\p{Cc}]/u;

/** Standard workflows. */
export function stepFunctionsService({ cloud, events, lambda, pageSize = 100, keepsHistory = true }) {
  const { clock } = cloud;
  const machines = new Map();
  const executions = new Map();
  let unnamed = 0;

  function describe({ executionArn, stateMachineArn, name, status, startDate, stopDate, input, output, error, cause }) {
    return { executionArn, stateMachineArn, name, status, startDate, stopDate, input, output, error, cause };
  }

  function announce(execution) {
    const { startDate, stopDate, executionArn } = execution;
    events.emit({
      ...{ source: 'aws.states', 'detail-type': 'Step Functions Execution Status Change', resources: [executionArn] },
      detail: { ...describe(execution), startDate: startDate.getTime(), stopDate: stopDate?.getTime() ?? null },
    });
  }

  function machineOf(arn) {
    if (!machines.has(arn)) throw awsError('StateMachineDoesNotExist', `State Machine Does Not Exist: '${arn}'`, 400);
    return machines.get(arn);
  }

  function find(arn) {
    if (!executions.has(arn)) throw awsError('ExecutionDoesNotExist', `Execution Does Not Exist: '${arn}'`, 400);
    return executions.get(arn);
  }

  function start({ stateMachineArn, name = `unnamed-${++unnamed}`, input = '{}' }) {
    const machine = machineOf(stateMachineArn);
    if (name.length < 1 || name.length > 80 || BAD_NAME.test(name))
      throw awsError('InvalidName', `Invalid Name: '${name}'`, 400);
    if (Buffer.byteLength(input) > MAX_INPUT_BYTES)
      throw awsError('ValidationException', 'The input is over 256 KiB', 400);
    const executionArn = `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
    const namesake = executions.get(executionArn);
    if (namesake?.status === 'RUNNING' && namesake.input === input) return namesake;
    if (namesake) throw awsError('ExecutionAlreadyExists', `Execution Already Exists: '${executionArn}'`, 400);

    const execution = {
      executionArn,
      stateMachineArn,
      name,
      input,
      status: 'RUNNING',
      startDate: new Date(clock.now()),
    };
    const abort = new AbortController();
    setMaxListeners(0, abort.signal);
    execution.ended = new Promise((resolve) => {
      execution.end = (status, outcome) => {
        if (execution.status !== 'RUNNING') return;
        Object.assign(execution, { status, stopDate: new Date(clock.now()) }, outcome);
        abort.abort();
        announce(execution);
        resolve(describe(execution));
      };
    });
    executions.set(executionArn, execution);
    announce(execution);
    service.onStart?.(execution);
    runExecution(execution, machine, { cloud, lambda, service, signal: abort.signal });
    return execution;
  }

  const service = {
    /** Each has DescribeExecution's fields, `history` (`{at, type, state, data}`), `eventCount` and `end(status)`. */
    executions,
    /** Called with each task's step and payload. `'twice'` runs it twice at once. */
    onTask: undefined,
    /** Called with each new execution. */
    onStart: undefined,
    /** Stopping a child with its parent is only best effort. */
    stopsChildren: true,
    keepsHistory,
    /** `definition()` gives the definition, and `resolve` turns the names in it into ARNs. */
    add: (arn, definition, resolve) => machines.set(arn, { definition, resolve }),
    start,
    operations: {
      StartExecution(input) {
        const { executionArn, startDate } = start(input);
        return { executionArn, startDate };
      },
      DescribeExecution: ({ executionArn }) => describe(find(executionArn)),
      StopExecution({ executionArn, error, cause }) {
        find(executionArn).end('ABORTED', { error, cause });
        return { stopDate: find(executionArn).stopDate };
      },
      ListExecutions({ stateMachineArn, statusFilter, maxResults = 100, nextToken = executions.size }) {
        machineOf(stateMachineArn);
        const all = [...executions.values()];
        const rest = all
          .slice(0, Number(nextToken))
          .filter((each) => each.stateMachineArn === stateMachineArn && each.status === (statusFilter ?? each.status))
          .reverse();
        const page = rest.slice(0, Math.min(maxResults || 100, pageSize));
        return {
          executions: page.map((each) => ({ ...describe(each), input: undefined, output: undefined })),
          nextToken: rest.length > page.length ? String(all.indexOf(page.at(-1))) : undefined,
        };
      },
    },
  };
  return service;
}
