import { ConfigError, Problems } from './problems.ts';
import { readConfig } from './read.ts';
import { nearest } from './suggest.ts';
import { isMapping } from './values.ts';
import { readYaml } from './yaml.ts';

export interface Sniffed {
  config: boolean;
  /** Given only when the top level is sound and states `maxCost`. */
  schedule?: string;
  name?: string;
}

export const hasConfigExtension = (key: string): boolean => /\.(ya?ml|json)$/i.test(key);

function unlessRefused<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ConfigError) return undefined;
    throw error;
  }
}

/** Manifests, Helm values and data files lie beside configs. They have no `experiments`, however spelt. */
function isSideFile(key: string, text: string): boolean {
  const documents = unlessRefused(() => readYaml(text, key, new Problems()));
  if (!documents)
    return !/(?:^|[{,]\s{0,40})[ \t\uFEFF]{0,8}["']?exper\w{0,8}["']? ?:/im.test(text.replaceAll('\0', ''));
  const root = documents[0]?.value;
  if (root === undefined) return false;
  if (!isMapping(root)) return true;
  const keys = Object.keys(root);
  if (keys.some((name) => nearest(name, ['experiments']) && Array.isArray(root[name]))) return false;
  if (keys.includes('experiments')) return false;
  const ours = ['name', 'target', 'cluster', 'limits', 'schedule', 'params', 'region', 'secrets', 'source', 'storage'];
  return !keys.includes('name') || !keys.every((name) => ours.includes(name));
}

/** Whether a dropped file is a config. A broken one is, so that its run can record why it was refused. */
export function sniffConfig(key: string, text: string): Sniffed {
  if (!hasConfigExtension(key) || isSideFile(key, text)) return { config: false };
  const problems = new Problems();
  const settings = unlessRefused(() => readConfig(text, key, {}, problems))?.value;
  const isSound = !problems.any && settings?.limits.maxCost !== undefined;
  return { config: true, name: problems.configName, schedule: isSound ? settings.schedule : undefined };
}
