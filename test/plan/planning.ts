import { expect } from 'vitest';
import { stringify } from 'yaml';
import { ConfigError } from '../../lib/config/problems.ts';
import { loadPlan } from '../../lib/plan/load.ts';

/** Plans a config, given as text or as an object. `files` lie beside it. */
export function plan(config, { files = {}, ...options } = {}) {
  const text = typeof config === 'string' ? config : stringify({ name: 'test', ...config });
  return loadPlan(text, { file: 'c.yaml', trigger: 'manual', readFile: async (path) => files[path], ...options });
}

/** The message with which a config is refused. */
export async function refusal(config, options = {}) {
  const outcome = await plan(config, options).catch((error) => error);
  expect(outcome).toBeInstanceOf(ConfigError);
  return outcome.message;
}

export const onLocal = (experiment = {}, top = {}) => ({
  experiments: [{ name: 'e', command: 'true', ...experiment }],
  ...top,
});

export const onEks = (instanceType, experiment = {}, top = {}) =>
  onLocal({ image: 'busybox', ...experiment }, { cluster: { nodes: { instanceType } }, ...top });

export const firstCase = async (config, options = {}) => (await plan(config, options)).cases[0];
