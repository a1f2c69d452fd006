import { awsError } from '../aws/errors.ts';

const MAX_SYNC_BYTES = 6 * 2 ** 20;
const ASYNC_RETRY_MS = [60_000, 120_000];
const ASYNC_MAX_AGE_MS = 6 * 3600_000;
const ACTIVATION_MS = 180_000;

/** A function's own failure, as opposed to the service's refusal to run it. */
export class FunctionError extends Error {
  constructor(name, message) {
    super(message);
    this.name = name;
  }
}

/**
 * A function is `{arn, name, roleArn, inVpc, securityGroupIds, timeoutMs, idle?, start}`. `start()` makes an
 * execution environment, which is reused while it lives: `(caller, deadline, event) => Promise<output>`.
 */
export function lambdaService({ clock, concurrency = 1000 }) {
  const functions = new Map();

  const service = {
    /** `{caller, event, startedAt, endedAt?, output?, error?, die()}` for each invocation. */
    invocations: [],
    running: new Set(),
    peakConcurrency: 0,
    /** Events that were given up on, as a dead-letter queue would hold them. */
    dropped: [],
    /** Called as each invocation starts. */
    onInvoke: undefined,
    functions,
    add: (fn) => functions.set(fn.arn, { ...fn, warm: [] }),
    invoke,
    invokeAsync,
    operations: {
      GetAccountSettings: () => ({
        AccountLimit: { ConcurrentExecutions: concurrency, UnreservedConcurrentExecutions: concurrency },
      }),
      async Invoke({ FunctionName, InvocationType, Payload }) {
        const event = JSON.parse(Buffer.from(Payload ?? '{}').toString());
        if (InvocationType === 'Event') {
          invokeAsync(find(FunctionName).arn, event);
          return { StatusCode: 202 };
        }
        const reply = (value, more) => ({ StatusCode: 200, Payload: Buffer.from(JSON.stringify(value)), ...more });
        return invoke(FunctionName, event).then(reply, (error) => {
          if (!(error instanceof FunctionError)) throw error;
          return reply({ errorType: error.name, errorMessage: error.message }, { FunctionError: 'Unhandled' });
        });
      },
    },
  };

  function find(arn) {
    const fn = functions.get(arn) ?? [...functions.values()].find((other) => other.arn.endsWith(`:${arn}`));
    if (!fn) throw awsError('ResourceNotFoundException', `Function not found: ${arn}`, 404);
    return fn;
  }

  /** Lambda takes back the network interfaces of an idle VPC function, and needs minutes to make new ones. */
  function admit(fn) {
    if (fn.idle) {
      Object.assign(fn, { idle: false, activeAt: clock.now() + ACTIVATION_MS });
      throw awsError('ResourceNotReadyException', 'The function is inactive and is being reactivated', 502);
    }
    if (fn.activeAt > clock.now()) throw awsError('ResourceConflictException', 'The function is Pending', 409);
    if (service.running.size >= concurrency) throw awsError('TooManyRequestsException', 'Rate Exceeded.', 429);
  }

  /** Runs to its end whether or not anyone still waits for it. */
  async function invoke(arn, event) {
    const fn = find(arn);
    admit(fn);
    const life = clock.forProcess();
    const { name, roleArn, inVpc, securityGroupIds } = fn;
    const environment = fn.warm.pop() ?? fn.start();
    return new Promise((resolve, reject) => {
      const end = (error, output) => {
        if (life.isDead()) return;
        // What a handler leaves running is frozen with its environment.
        life.kill();
        service.running.delete(invocation);
        Object.assign(invocation, { endedAt: clock.now(), error, output });
        if (error) reject(error);
        else resolve(output);
      };
      const die = () => end(new FunctionError('Runtime.ExitError', 'Runtime exited with error: signal: killed'));
      const caller = { name, roleArn, inVpc, securityGroupIds, arn: fn.arn, event, clock: life, die };
      const invocation = { caller, event, startedAt: clock.now(), die };
      service.invocations.push(invocation);
      service.peakConcurrency = Math.max(service.peakConcurrency, service.running.add(invocation).size);
      service.onInvoke?.(invocation);
      life.sleep(fn.timeoutMs).then(() => {
        end(new FunctionError('Sandbox.Timedout', `Task timed out after ${fn.timeoutMs / 1000}.00 seconds`));
      });
      const finish = (error, text) => {
        if (!life.isDead()) fn.warm.push(environment);
        if (error) end(Object.assign(new FunctionError(error.name, error.message), { cause: error }));
        else if (text.length > MAX_SYNC_BYTES) end(new FunctionError('Function.ResponseSizeTooLarge', 'Over 6 MB'));
        else end(undefined, JSON.parse(text));
      };
      environment(caller, clock.now() + fn.timeoutMs, JSON.parse(JSON.stringify(event))).then(
        (output) => finish(undefined, JSON.stringify(output ?? null)),
        finish,
      );
    });
  }

  /** Tries a failed function twice more, and a throttled one for six hours. Never rejects. */
  async function invokeAsync(arn, event) {
    const expiry = clock.now() + ASYNC_MAX_AGE_MS;
    const retries = [...ASYNC_RETRY_MS];
    for (let backoff = 1000; functions.has(arn); backoff = Math.min(2 * backoff, 300_000)) {
      try {
        return await invoke(arn, event);
      } catch (error) {
        const delay = error instanceof FunctionError ? retries.shift() : backoff;
        if (delay === undefined || clock.now() > expiry) return void service.dropped.push({ arn, event, error });
        await clock.sleep(delay);
      }
    }
  }

  return service;
}
