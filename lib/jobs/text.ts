import type { V1Container, V1EnvVar } from '@kubernetes/client-node';
import type { Workload } from '../plan/plan.ts';

/** Kubernetes expands `$(NAME)` and turns `$$` into `$` in commands and env values. This keeps the text as it is. */
export const literal = (text: string): string => text.replace(/\$(?=[$(])/g, '$$$$');

export const literalEnv = (env: Record<string, string>): V1EnvVar[] =>
  Object.entries(env).map(([name, value]) => ({ name, value: literal(value) }));

export function literalCommand(command: Workload['command']): string[] | undefined {
  return (typeof command === 'string' ? ['sh', '-c', command] : command)?.map(literal);
}

/** Entries of the same name are replaced where they stand, since later ones may refer to them. */
export function setEnv(container: V1Container, entries: V1EnvVar[]): void {
  const byName = new Map([...(container.env ?? []), ...entries].map((entry) => [entry.name, entry]));
  if (byName.size > 0) container.env = [...byName.values()];
}

/** Adds the entries that the container does not have already. */
export function defaultEnv(container: V1Container, entries: V1EnvVar[]): void {
  const present = new Set(container.env?.map(({ name }) => name));
  setEnv(
    container,
    entries.filter(({ name }) => !present.has(name)),
  );
}

/** Replaces the entries that the container has already, and adds none. */
export function replaceEnv(container: V1Container, entries: V1EnvVar[]): void {
  container.env &&= container.env.map((own) => entries.find(({ name }) => name === own.name) ?? own);
}

/** The shell that a container's command starts with, which its image must therefore have. */
export function shellOf(container: V1Container): string | undefined {
  const program = container.command?.[0];
  return program && /(^|\/)(ba|da|a)?sh$/.test(program) ? program : undefined;
}
