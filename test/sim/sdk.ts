import { NormalizedSchema } from '@smithy/core/schema';

const tokenFields = new WeakMap();

/** The input's field that the SDK fills with a fresh token, which its retries then share. */
export function idempotencyField(command) {
  if (!tokenFields.has(command.constructor)) {
    const input = NormalizedSchema.of(command.schema[4]);
    const members = input.isStructSchema() && !input.isUnitSchema() ? [...input.structIterator()] : [];
    tokenFields.set(command.constructor, members.find(([, member]) => member.isIdempotencyToken())?.[0]);
  }
  return tokenFields.get(command.constructor);
}

const ANSWER = Symbol('answer');
/** Making a client takes longer than hundreds of simulated calls, so all simulations share them. */
const shared = new Map();

function sharedClient(type, region, credentials) {
  if (!shared.has(type)) shared.set(type, new Map());
  const key = `${region} ${credentials.accessKeyId}`;
  if (!shared.get(type).has(key)) {
    const client = new type({
      region,
      credentials,
      cacheMiddleware: true,
      requestHandler: { handle: () => Promise.reject(new Error('A request bypassed the simulated AWS')) },
    });
    // Presigning runs the same stack without sending, and so has no answer.
    const middleware = (next, context) => async (command) =>
      command[ANSWER] ? { output: await command[ANSWER](context.commandName.slice(0, -7)) } : next(command);
    client.middlewareStack.add(middleware, { step: 'initialize', priority: 'high', name: 'simulation' });
    shared.get(type).set(key, client);
  }
  return shared.get(type).get(key);
}

/** A real SDK client whose first middleware calls `answer(serviceId, operation, command)`. */
export function simulatedClient(type, region, credentials, answer) {
  const client = sharedClient(type, region, credentials);
  const view = Object.create(client);
  view.send = (command) => {
    command[ANSWER] = (operation) => answer(client.config.serviceId, operation, command);
    return client.send(command);
  };
  return view;
}
