import { expect, test } from 'vitest';
import { resolveSecrets } from '../../lib/secrets/resolve.ts';
import { simulate } from '../sim/harness.ts';

function resolveStored(text, variables) {
  const sim = simulate();
  if (text !== undefined) sim.secrets.set('eksbench/login', text);
  const secret = { name: 'login', from: 'secretsManager', id: 'eksbench/login', variables };
  return resolveSecrets(sim.deploy().world('plan'), [secret]);
}

test('gives a whole string, or keys of a JSON secret', async () => {
  expect(await resolveStored('plain', { A: null })).toEqual({ login: { A: 'plain' } });
  expect(await resolveStored('{"u":"me","p":7}', { U: 'u', P: 'p' })).toEqual({ login: { U: 'me', P: '7' } });
});

test.each([
  [undefined, 'cannot read eksbench/login'],
  ['hunter2 is no JSON', 'not JSON'],
  ['{"other":"hunter2"}', 'no key constructor'],
])('names the secret and never its value: %s', async (text, message) => {
  const error = await resolveStored(text, { A: 'constructor' }).catch((caught) => caught);
  expect(error).toMatchObject({ name: 'PermanentError', message: expect.stringContaining(message) });
  expect(error.stack).not.toContain('hunter2');
});
