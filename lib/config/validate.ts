import type * as z from 'zod';
import { ONE_OF } from './fields.ts';
import type { Place } from './problems.ts';
import { show } from './secrecy.ts';
import { choices, nearest } from './suggest.ts';
import { UNRESOLVED } from './template.ts';
import { isMapping, type Path, valueAt } from './values.ts';

type Issue = z.core.$ZodIssue;

/** Words from Kubernetes, eksctl and GitHub Actions that are too far from ours to be found by spelling. */
const OUR_WORD = new Map(
  Object.entries({
    args: 'command',
    cmd: 'command',
    run: 'command',
    script: 'command',
    jobs: 'experiments',
    benchmarks: 'experiments',
    regex: 'pattern',
    iterations: 'repeat',
    runs: 'repeat',
    trials: 'repeat',
    budget: 'maxCost',
    desiredCapacity: 'count',
    volumeSize: 'diskGiB',
    branch: 'ref',
    direction: 'better',
  }),
);

const isWrongShape = (issue: Issue): boolean => issue.code === 'invalid_type' && !issue.path.length;

function weight(issues: Issue[], value: unknown): number {
  let total = 0;
  for (const issue of issues) {
    if (issue.code === 'unrecognized_keys') {
      const allowed = issue.message.split(', ');
      for (const key of issue.keys.slice(0, 20)) total += nearest(key, allowed) ? 1 : 3;
    } else if (issue.path.length === 1 && valueAt(value, issue.path as Path) === undefined) {
      // A missing key says that this is the wrong form, unless the key is only misspelt.
      total += isMapping(value) && nearest(String(issue.path[0]), Object.keys(value)) ? 1 : 20;
    } else total += 1;
  }
  return total;
}

/** A union's complaint becomes that of the form which the user most likely meant. */
function flatten(issue: Issue, root: unknown, base: Path): Issue[] {
  const path = [...base, ...(issue.path as Path)];
  if (issue.code !== 'invalid_union') return [{ ...issue, path }];
  const value = valueAt(root, path);
  const forms = issue.errors.map((form) => form.flatMap((inner) => flatten(inner, value, [])));
  const fitting = forms.filter((form) => !form.some(isWrongShape));
  if (!fitting.length || !(isMapping(value) || Array.isArray(value))) {
    const allowed = new Set((fitting.length ? fitting : forms).map((form) => form[0]?.message));
    const message = [...allowed].join('; or ');
    return [
      fitting.length ? { code: 'custom', path, message } : { code: 'invalid_type', expected: 'object', path, message },
    ];
  }
  const [best = []] = fitting.sort((a, b) => weight(a, value) - weight(b, value));
  return best.map((inner) => ({ ...inner, path: [...path, ...inner.path] }));
}

/** The keys that unknown ones were probably meant to be. What follows from their absence is not reported again. */
function meantPaths(issue: Issue): Path[] {
  if (issue.code !== 'unrecognized_keys') return [];
  const allowed = issue.message.split(', ');
  return issue.keys
    .slice(0, 100)
    .flatMap((key) => nearest(OUR_WORD.get(key) ?? key, allowed) ?? [])
    .map((key) => [...(issue.path as Path), key]);
}

function report(issue: Issue, root: unknown, top: Place, misspelt: Set<string>): void {
  const path = issue.path as Path;
  const place = top.at(...path);
  const parent = valueAt(root, path.slice(0, -1));
  // One text, such as cpu=1,memory=1Gi, can stand for a mapping.
  const value = typeof parent === 'string' && path.length ? parent : valueAt(root, path);
  if (issue.code === 'unrecognized_keys') {
    const allowed = issue.message.split(', ').filter((key) => key !== '$schema');
    for (const key of issue.keys) {
      // Under `secrets`, a value that was typed without its key arrives as a key.
      if (place.path[0] === 'secrets' && !nearest(key, allowed)) place.report(`unknown key. ${choices('', allowed)}`);
      else place.at(key).report(`unknown key ${show(key)}. ${choices(OUR_WORD.get(key) ?? key, allowed)}`);
    }
  } else if (issue.code === 'invalid_key') {
    const where =
      place.path[0] === 'secrets' || String(path.at(-1)).includes('=') ? top.at(...path.slice(0, -1)) : place;
    where.report(
      `${where === place ? 'this key' : 'a key here'} is not allowed. Expected ${issue.issues[0]?.message}.`,
    );
  } else if (value === undefined || value === null) {
    if (value === null || !misspelt.has(path.join('.')))
      place.report(`is ${value === null ? 'empty' : 'missing'}. Expected ${issue.message}.`);
  } else if (value !== UNRESOLVED) {
    const words = issue.message.startsWith(ONE_OF) ? issue.message.slice(ONE_OF.length).split(/, |; /) : [];
    const likely = nearest(String(value), words);
    place.report(
      `${show(value, place.path)} is not allowed. Expected ${issue.message}.${likely ? ` Did you mean "${likely}"?` : ''}`,
    );
  }
}

export interface Checked<Value> {
  /** Without the broken keys, so that the rest can still be checked. */
  value: Value;
  broken: Set<string>;
}

/** Reports all that is wrong with a mapping. `standIns` replace required keys that are broken. */
export function validate<Value>(
  schema: z.ZodType<Value>,
  input: unknown,
  place: Place,
  standIns: object,
): Checked<Value> {
  const result = schema.safeParse(input);
  if (result.success) return { value: result.data, broken: new Set() };
  const broken = new Set<string>();
  const issues = result.error.issues.flatMap((each) => flatten(each, input, []));
  const meant = issues.flatMap(meantPaths);
  const misspelt = new Set(meant.map((path) => path.join('.')));
  for (const [key] of meant) broken.add(String(key));
  for (const issue of issues) {
    report(issue, input, place, misspelt);
    const keys = issue.code === 'unrecognized_keys' && !issue.path.length ? issue.keys : [issue.path[0]];
    for (const key of keys) broken.add(String(key));
  }
  const sound = Object.entries(isMapping(input) ? input : {}).filter(([key]) => !broken.has(key));
  return { value: schema.parse({ ...standIns, ...Object.fromEntries(sound) }), broken };
}
