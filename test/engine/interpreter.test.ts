import { expect, test } from 'vitest';
import { checkDefinition } from '../../lib/engine/definition.ts';
import { lambdaFailure, StatesError } from '../../lib/engine/failure.ts';
import { execute } from '../../lib/engine/interpreter.ts';

const task = (name, fields = {}) => ({
  Type: 'Task',
  Resource: 'arn:aws:states:::lambda:invoke',
  Parameters: { FunctionName: name, 'Payload.$': '$' },
  OutputPath: '$.Payload',
  ...(fields.Next ? {} : { End: true }),
  ...fields,
});
const machine = (States) => ({ StartAt: Object.keys(States)[0], States });
const fail = (name) => () => Promise.reject(new StatesError(name, 'why'));
const tick = () => new Promise((resolve) => setImmediate(resolve));

function hostOf(functions) {
  const host = { calls: [], sleeps: [], random: () => 0.5 };
  host.invokeFunction = async (name, payload) => {
    host.calls.push(name);
    return functions[name](payload);
  };
  host.sleep = async (ms) => {
    host.sleeps.push(ms);
    await tick();
  };
  return host;
}

test('backs off up to the longest delay, with jitter, and then gives the error to its catcher', async () => {
  const Retry = [
    { ErrorEquals: ['Busy'], IntervalSeconds: 2, MaxAttempts: 4, MaxDelaySeconds: 10, JitterStrategy: 'FULL' },
  ];
  const Catch = [{ ErrorEquals: ['States.ALL'], ResultPath: '$.error', Next: 'End' }];
  const host = hostOf({ a: fail('Busy') });
  const outcome = await execute(machine({ A: task('a', { Retry, Catch }), End: { Type: 'Succeed' } }), { id: 1 }, host);
  expect(host.sleeps).toEqual([1000, 2000, 4000, 5000]);
  expect(outcome).toEqual({ status: 'SUCCEEDED', output: { id: 1, error: { Error: 'Busy', Cause: 'why' } } });
});

test('only the first retrier that matches counts, so MaxAttempts 0 means no retry', async () => {
  const Retry = [{ ErrorEquals: ['TypeError'], MaxAttempts: 0 }, { ErrorEquals: ['States.ALL'] }];
  const host = hostOf({ a: () => Promise.reject(lambdaFailure(new TypeError('no'))) });
  const outcome = await execute(machine({ A: task('a', { Retry }) }), {}, host);
  expect(host.calls).toEqual(['a']);
  expect(JSON.parse(outcome.cause)).toEqual({ errorType: 'TypeError', errorMessage: 'no' });
});

test.each([
  ['States.DataLimitExceeded', () => 'x'.repeat(256 * 1024), {}],
  ['States.Runtime', () => ({}), { OutputPath: '$.absent' }],
])('States.ALL does not catch %s', async (error, a, fields) => {
  const Catch = [{ ErrorEquals: ['States.ALL'], Next: 'End' }];
  const definition = machine({ A: task('a', { Catch, ...fields }), End: { Type: 'Succeed' } });
  expect(await execute(definition, {}, hostOf({ a }))).toMatchObject({ status: 'FAILED', error });
});

test('a failed branch stops the retries of its siblings', async () => {
  const Retry = [{ ErrorEquals: ['Busy'], MaxAttempts: 100 }];
  const Branches = [machine({ A: task('a', { Retry }) }), machine({ B: task('b') })];
  const host = hostOf({ a: fail('Busy'), b: fail('Broken') });
  const outcome = await execute(machine({ Both: { Type: 'Parallel', Branches, End: true } }), {}, host);
  for (let turn = 0; turn < 5; turn++) await tick();
  expect(outcome).toMatchObject({ error: 'Broken' });
  expect(host.calls).toEqual(['a', 'b']);
});

const each = machine({
  Each: { Type: 'Map', ItemsPath: '$.items', MaxConcurrency: 2, ItemProcessor: machine({ A: task('a') }), End: true },
});

test('a Map keeps the order of its items', async () => {
  const host = hostOf({ a: async (item) => (item === 1 ? tick().then(() => 10) : item * 10) });
  expect(await execute(each, { items: [1, 2, 3] }, host)).toEqual({ status: 'SUCCEEDED', output: [10, 20, 30] });
});

test('after an abort no queued item starts, and a running function is not waited for', async () => {
  const abort = new AbortController();
  const finishers = [];
  const host = hostOf({ a: () => new Promise((resolve) => finishers.push(resolve)) });
  const running = execute(each, { items: [1, 2, 3, 4] }, host, abort.signal);
  await tick();
  abort.abort();
  expect(await running).toEqual({ status: 'ABORTED' });
  for (const finish of finishers) finish(0);
  await tick();
  expect(host.calls).toHaveLength(2);
});

test('a Wait refuses a fraction of a second, as Step Functions does', async () => {
  const definition = machine({ Pause: { Type: 'Wait', SecondsPath: '$.s', Next: 'End' }, End: { Type: 'Succeed' } });
  expect(await execute(definition, { s: 0.5 }, hostOf({}))).toMatchObject({ error: 'States.Runtime' });
});

test.each([
  [{ ...machine({ A: task('a') }), QueryLanguage: 'JSONata' }, 'QueryLanguage'],
  [machine({ A: task('a', { TimeoutSeconds: 5 }) }), 'TimeoutSeconds'],
  [machine({ P: { Type: 'Parallel', Branches: [machine({ A: { Type: 'Pass' } })] } }), 'Pass'],
  [machine({ C: { Type: 'Choice', Choices: [{ And: [] }] } }), 'And'],
])('refuses what it does not implement (%#)', (definition, word) => {
  expect(() => checkDefinition(definition)).toThrow(word);
});
