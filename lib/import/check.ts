import { ConfigError, type Problem, pathText } from '../config/problems.ts';
import { type Mapping, mapLeaves } from '../config/values.ts';
import { loadPlan } from '../plan/load.ts';
import { fillIn } from './draft.ts';

const REFUSED_VALUE = /^(.*) is not allowed\. Expected (.*?)\.(?: Did you mean .*)?$/;

/** What `plan` says of an imported config. */
export async function problemsOf(config: string): Promise<Problem[]> {
  try {
    await loadPlan(config, { file: 'config', trigger: 'manual', readFile: async () => undefined });
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems;
  }
}

/** Templates hold stand-ins such as cr-xxxx and ${REGION}. Each value that the schema refused becomes one to fill in. */
export function markRefused(config: Mapping, problems: Problem[], changes: string[]): Mapping {
  const refused = new Map(problems.map(({ path, message }) => [path, REFUSED_VALUE.exec(message)]));
  return mapLeaves(config, (leaf, path) => {
    const [, shown, expected] = refused.get(pathText(path)) ?? [];
    if (!expected) return leaf;
    changes.push(`marked ${pathText(path)} as yours to fill in, since ${shown} cannot be used`);
    return fillIn(expected);
  }) as Mapping;
}
