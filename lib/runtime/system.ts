import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { systemClock } from './clock.ts';
import type { World } from './world.ts';

/** The parts of a World that are the same in a Lambda and in the CLI. */
export const system: Pick<World, 'clock' | 'env' | 'connect' | 'fetch' | 'execute'> = {
  clock: systemClock,
  env: process.env,
  // The Kubernetes client takes 150 ms to load, and most steps never use it.
  connect: async (access) => (await import('../targets/kubernetes/client.ts')).connect(access),
  fetch: (input, init) => fetch(input, init),
  async execute(program, args, env) {
    const options = { env: { ...process.env, ...env }, maxBuffer: 256 * 1024 * 1024 };
    try {
      return (await promisify(execFile)(program, args, options)).stdout;
    } catch (error) {
      const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: string };
      throw new Error(code === 'ENOENT' ? `${program} is not on PATH: install it` : stderr?.trim() || message);
    }
  },
};
