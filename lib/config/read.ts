import type { Scalar } from '../plan/plan.ts';
import type { Place, Problems } from './problems.ts';
import { type Settings, settings } from './schema.ts';
import { HOW_TO_KEEP_A_SECRET, isCredential, mayBeSecret, show } from './secrecy.ts';
import { choices } from './suggest.ts';
import { Budget, substitute } from './template.ts';
import { type Checked, validate } from './validate.ts';
import { isMapping, isScalar, labelOf, type Mapping, mapLeaves, unwrapped, Written } from './values.ts';
import { readYaml } from './yaml.ts';

/** A config whose top level is checked. Its experiments are still as written. */
export interface Config extends Checked<Settings> {
  place: Place;
  /** For `${{ params.… }}`. */
  params: Mapping;
  budget: Budget;
  /** True for an empty or broken `cluster` too. */
  hasCluster: boolean;
}

const STORED = `holds a credential (not shown), which would be stored with the results. ${HOW_TO_KEEP_A_SECRET}.`;

/** An accepted file is stored with the results, so a credential in it, even in a comment, would be too. */
export function refuseCredentials(text: string, file: string, problems: Problems): void {
  if (!isCredential(text)) return;
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (isCredential(line))
      problems.add({ file, line: index + 1, column: 1, path: '', message: `this line ${STORED}` });
  }
}

/** `--set` gives text. It takes the type of the value that it replaces, where it can. */
function typedLike(current: unknown, text: string): unknown {
  const type = typeof unwrapped(current);
  if (type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  if (type !== 'number' || !/^-?\d+(\.\d+)?(e-?\d+)?$/.test(text)) return text;
  return String(Number(text)) === text ? Number(text) : new Written(Number(text), text);
}

function overridden(declared: unknown, set: Record<string, string>, place: Place): Mapping {
  const params = isMapping(declared) ? { ...declared } : {};
  for (const [key, text] of Object.entries(set)) {
    if (isCredential(text)) place.report(`--set ${show(key)} ${STORED}`);
    else if (!Object.hasOwn(params, key))
      place.report(`--set names ${show(key)}, which is not under \`params\`. ${choices(key, Object.keys(params))}`);
    // A script's unset variable must not pass for a number, or for a value that has to be given.
    else if (text === '' && typeof params[key] !== 'string')
      place.report(`--set ${show(key)} is empty. Give it a value.`);
    else params[key] = typedLike(params[key], text);
  }
  return params;
}

export function recordedParams({ params }: Config): Record<string, Scalar> {
  return Object.fromEntries(
    Object.entries(params).flatMap(([key, value]) => (isScalar(value) ? [[key, labelOf(value)]] : [])),
  );
}

export function readConfig(text: string, file: string, set: Record<string, string>, problems: Problems): Config {
  const [document, second] = readYaml(text, file, problems);
  if (!document) {
    problems.add({
      file,
      line: 1,
      column: 1,
      path: '',
      message: 'the file is empty. `eksbench init` writes a starter.',
    });
    throw problems.error();
  }
  const { value: root } = document;
  const place: Place = document.place;
  if (!isMapping(root)) place.refuse('a config is a mapping with the keys `name` and `experiments`.');
  if ('apiVersion' in root && !('experiments' in root)) {
    place.refuse('this is a Kubernetes or eksctl file. `eksbench import` makes a config from it.');
  }
  second?.place.report('a second document starts here. A file holds one config.');

  const params = overridden(root.params, set, place.at('params'));
  refuseCredentials(text, file, problems);
  mapLeaves(root.params, (leaf, path) => {
    if (String(leaf).includes('${{')) place.at('params', ...path).report('a parameter cannot hold an expression.');
  });
  const budget = new Budget();
  const top = Object.entries(root).filter(([key]) => !/^(params|experiments|x-.*)$/.test(key));
  const filled = substitute(Object.fromEntries(top), { params }, place, budget) as Mapping;
  const input = { ...filled, params: root.params, experiments: root.experiments };
  const checked = validate(settings, input, place, { name: 'unnamed', experiments: [undefined] });
  if (!checked.broken.has('name') && !mayBeSecret(checked.value.name)) problems.configName = checked.value.name;
  if (checked.broken.has('experiments')) checked.value.experiments = [];
  return { ...checked, place, params, budget, hasCluster: 'cluster' in root || checked.broken.has('cluster') };
}
