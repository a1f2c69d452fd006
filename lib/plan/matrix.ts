import { type Experiment, experiment } from '../config/experiment.ts';
import { LIMITS } from '../config/limits.ts';
import type { Place } from '../config/problems.ts';
import type { Config } from '../config/read.ts';
import { show } from '../config/secrecy.ts';
import { substitute, UNRESOLVED } from '../config/template.ts';
import { validate } from '../config/validate.ts';
import { isMapping, isScalar, labelOf } from '../config/values.ts';
import type { Variant } from './context.ts';
import type { Scalar } from './plan.ts';

interface Choice {
  axis: string;
  label: Scalar;
  value: unknown;
}

function choiceLabel(value: unknown, place: Place): Scalar | undefined {
  const name = isMapping(value) ? value.name : value;
  if (isScalar(name)) return labelOf(name);
  if (Array.isArray(value) && value.every(isScalar)) return value.join(' ');
  if (name === UNRESOLVED) return undefined;
  return place.report(
    isMapping(value)
      ? 'a mapping in a matrix needs a `name`, which labels its cases. There is no include or exclude: link values in one mapping.'
      : `${show(value)} is not allowed. Expected text, a number, a boolean or a mapping with a \`name\`.`,
  );
}

function readAxis(axis: string, values: unknown, place: Place): Choice[] {
  if (!/^[^.{}]+$/.test(axis)) place.report('the name of a matrix axis cannot hold . { or }.');
  const list = [values].flat();
  if (!list.length) place.report('an empty list would make no cases. Give at least one value.');
  const seen = new Set<string>();
  return list.flatMap((value, index) => {
    const label = choiceLabel(value, place.at(index));
    if (label === undefined) return [];
    if (seen.has(String(label)))
      place.at(index).report(`${show(label, place.path)} is listed twice. Use \`repeat\` to run a case again.`);
    seen.add(String(label));
    return [{ axis, label, value }];
  });
}

function* combinations(axes: Choice[][]): Generator<Choice[]> {
  const total = axes.reduce((product, choices) => product * choices.length, 1);
  for (let index = 0; index < total; index++) {
    let stride = total;
    yield axes.map((choices) => {
      stride /= choices.length;
      return choices[Math.floor(index / stride) % choices.length] as Choice;
    });
  }
}

export function tooManyTrials(place: Place, count: number): never {
  const figure = Number.isFinite(count) ? count.toLocaleString('en-US') : 'countless';
  return place.refuse(
    `this makes ${figure} trials or more, and the limit for a run is ${LIMITS.trials}. Split the config.`,
  );
}

/** Every case of every experiment, checked against the schema. */
export function expandExperiments(config: Config): Variant[] {
  const variants: Variant[] = [];
  const owners = new Map<string, number>();
  for (const [index, written] of config.value.experiments.entries()) {
    const place = config.place.at('experiments', index);
    if (!isMapping(written)) {
      place.report(`${show(written)} is not allowed. Expected a mapping with \`name\` and \`command\`.`);
      continue;
    }
    const { matrix: writtenMatrix, ...template } = written;
    const matrix = substitute(writtenMatrix ?? {}, { params: config.params }, place.at('matrix'), config.budget);
    if (!isMapping(matrix)) {
      place.at('matrix').report(`${show(matrix)} is not allowed. Expected a mapping, such as { nodes: [1, 2] }.`);
      continue;
    }
    const choices = Object.entries(matrix).map(([axis, values]) => readAxis(axis, values, place.at('matrix', axis)));
    const count = choices.reduce((product, each) => product * each.length, 1) + variants.length;
    if (count > LIMITS.trials) tooManyTrials(place.at('matrix'), count);
    const axes = new Map(
      Object.keys(matrix).map((axis, at) => [axis, new Set(choices[at]?.map(({ label }) => String(label)))]),
    );

    for (const combination of combinations(choices)) {
      const values = Object.fromEntries(combination.map(({ axis, value }) => [axis, value]));
      const params = Object.fromEntries(combination.map(({ axis, label }) => [axis, label]));
      config.budget.spend(JSON.stringify(params).length, place);
      const filled = substitute(template, { params: config.params, matrix: values }, place, config.budget);
      const checked = validate<Experiment>(experiment, filled, place, { name: 'unnamed' });
      const owner = owners.get(checked.value.name) ?? index;
      if (owner !== index)
        place.at('name').report(`${show(checked.value.name)} is already the name of experiments[${owner}].`);
      if (!checked.broken.has('name')) owners.set(checked.value.name, owner);
      variants.push({ ...checked, place, params, axes });
    }
  }
  return variants;
}
