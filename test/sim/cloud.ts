import { copy } from './copy.ts';
import { idempotencyField, simulatedClient } from './sdk.ts';
import { injectedError, isRetriedBySdk } from './transient.ts';

const SDK_ATTEMPTS = 3;
const never = () => new Promise(() => {});
const anyKeys = () => ({ accessKeyId: 'SIMULATED', secretAccessKey: 'simulated' });

/**
 * Carries every call to a simulated service: it takes the call's time, logs it and lets a test break it.
 *
 * A caller is `{name, roleArn, inVpc, securityGroupIds}`. A Lambda invocation adds its `event`, `clock` and `die()`.
 * One that is `unseen` is the test itself: its calls take no time, and are neither logged nor broken.
 */
export class Cloud {
  /** `{index, at, service, operation, input, caller, attempt, error?}`, in the order that calls took effect. */
  calls = [];
  /**
   * Asked at each attempt of each call. It gives nothing, an Error, 'error', 'throttle', 'lose-reply', 'die',
   * 'die-after', 'no-effect', or the milliseconds by which the call is held up on its way. Attempts share their `request`.
   */
  fault;
  /** Faults of the simulation itself, which the product's retries would otherwise hide. */
  defects = [];
  #services = new Map();
  #count = 0;
  #tokens = 0;

  /** `credentials(roleArn)` gives the keys that a role's clients sign with. */
  constructor({ clock, apiCallMs = 200, region = 'us-east-1', credentials = anyKeys, logCalls = true }) {
    Object.assign(this, { clock, apiCallMs, region, credentials, logCalls });
  }

  /** `services` maps the SDK's serviceId to `{Operation(input, caller)}`. */
  add(services) {
    for (const [id, operations] of Object.entries(services)) this.#services.set(id, operations);
  }

  /** `world.aws` for a caller. Clients that outlive an invocation ask `current()` who is calling now. */
  clients(caller, current = () => caller) {
    const made = new Map();
    const keys = this.credentials(caller.roleArn);
    return (type, { region = this.region } = {}) => {
      if (!made.has(type)) made.set(type, {});
      made.get(type)[region] ??= simulatedClient(type, region, keys, (service, operation, command) => {
        const field = idempotencyField(command);
        const token = field && !command.input[field] && { [field]: this.#token() };
        const input = token ? { ...command.input, ...token } : command.input;
        return this.#send({ ...current(), region }, service, operation, input);
      });
      return made.get(type)[region];
    };
  }

  /** One attempt at an AWS operation, without an SDK client. */
  dispatch(caller, service, operation, input, attempt = 1) {
    const sent = copy(input);
    return this.call({ caller, service, operation, input: sent, attempt, request: input }, async () => {
      const operations = this.#services.get(service);
      try {
        if (!operations?.[operation]) throw new Error(`The simulation has no ${service} ${operation}`);
        return copy((await operations[operation](sent, caller)) ?? {});
      } catch (error) {
        if (error instanceof TypeError || !operations?.[operation]) this.defects.push(error);
        throw error;
      }
    });
  }

  /** Makes one call of any kind. `effect` is what the other end does. */
  async call(call, effect) {
    const { caller } = call;
    if (caller.unseen) return effect();
    await (caller.clock ?? this.clock).sleep(this.apiCallMs);
    if (caller.clock?.isDead()) return never();
    call.index = this.#count++;
    call.at = this.clock.now();
    call.attempt ??= 1;
    if (this.logCalls) this.calls.push(call);
    const fault = this.fault?.(call);
    try {
      if (fault === undefined) return await effect();
      call.fault = fault;
      if (fault === 'no-effect') return {};
      if (typeof fault === 'number') return await (caller.clock ?? this.clock).sleep(fault).then(effect);
      if (fault === 'lose-reply' || fault === 'die-after') await (async () => effect())().catch(() => {});
      if (caller.die && (fault === 'die' || fault === 'die-after')) {
        caller.die();
        return never();
      }
      throw fault instanceof Error ? fault : injectedError(fault, call.service);
    } catch (error) {
      call.error = error;
      throw error;
    }
  }

  async #send(caller, service, operation, input) {
    for (let attempt = 1; ; attempt++) {
      try {
        const output = await this.dispatch(caller, service, operation, input, attempt);
        output.$metadata = { httpStatusCode: 200, attempts: attempt };
        return output;
      } catch (error) {
        // The SDK cannot send a stream twice.
        if (attempt >= SDK_ATTEMPTS || !isRetriedBySdk(error) || input.Body?.pipe) throw error;
        await (caller.clock ?? this.clock).sleep(Math.min(20_000, 125 * 2 ** attempt));
      }
    }
  }

  #token() {
    return `00000000-0000-4000-8000-${String(++this.#tokens).padStart(12, '0')}`;
  }
}
