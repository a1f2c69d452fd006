import type { MetricConfig } from '../config/experiment.ts';
import type { Place } from '../config/problems.ts';
import { show } from '../config/secrecy.ts';
import { choices } from '../config/suggest.ts';
import { mapLeaves, unwrapped } from '../config/values.ts';
import { sharesWork } from '../jobs/replicas.ts';
import { checkParserOptions, PARSER_NAMES, parserNamed } from '../metrics/parsers.ts';
import { checkPattern } from '../metrics/pattern.ts';
import { scopeOf } from '../metrics/scope.ts';
import type { Direction, MetricSpec } from '../metrics/spec.ts';
import { TASK_METRICS } from '../metrics/tasks.ts';
import type { Variant } from './context.ts';
import type { Case, Expectation, Job } from './plan.ts';
import { launcherOf } from './roles.ts';

/** The metrics that a case gives, each with its direction. */
type Declared = Map<string, Direction | null | undefined>;

function toSpec(metric: MetricConfig, place: Place): MetricSpec | undefined {
  if ('parser' in metric) {
    const { parser: written, role, ...options } = mapLeaves(metric, unwrapped) as { parser: string; role?: unknown };
    const parser = written.replaceAll('_', '-');
    if (!PARSER_NAMES.includes(parser)) {
      return place.report(
        `there is no parser ${show(written)}. ${choices(parser, PARSER_NAMES)} Your own metric needs a \`name\` and a \`pattern\`.`,
      );
    }
    for (const { key, problem } of checkParserOptions(parser, options)) place.at(key).report(`${problem}.`);
    return { type: 'parser', parser, role: role === undefined ? undefined : String(role).toLowerCase(), options };
  }
  if ('file' in metric)
    return { type: 'file', ...metric, file: metric.file.replace(/^(\.\/|\$\{?EKSBENCH_OUTPUT\}?\/)+/, '') };
  const problem = checkPattern(metric.pattern);
  if (problem) place.at('pattern').report(`${show(metric.pattern)} cannot be used: ${problem}.`);
  return { type: 'pattern', ...metric };
}

/** A sum of per-replica or per-GPU values is recorded as the job's, so it must have a term for each. */
function whySumMisleads(spec: MetricSpec, job: Job, { value }: Variant): string | undefined {
  if (spec.type === 'parser' || spec.across !== 'sum' || scopeOf(spec) === 'job') return undefined;
  const working = job.roles.filter(({ name, replicas }) => replicas > 0 && sharesWork(job, name));
  const read: { gpus?: number }[] = spec.role === 'service' ? Object.values(value.services) : working;
  if (scopeOf(spec) === 'gpu' && read.some(({ gpus = 0 }) => gpus > 1))
    return "a sum over replicas of one GPU's value covers neither a GPU nor the job";
  if (spec.role === 'service') return undefined;
  if (spec.type === 'pattern' && !spec.role && launcherOf(job))
    return "MPI ranks all print into the launcher's log, so there is nothing to add up across replicas";
  const unread = spec.role && working.find(({ name }) => name !== spec.role);
  return unread ? `a sum over role ${spec.role} leaves out ${unread.name}, and so does not cover the job` : undefined;
}

function matches(where: Record<string, unknown[]>, { params, axes }: Variant, place: Place): boolean {
  const verdicts = Object.entries(where).map(([axis, wanted]) => {
    const labels = axes.get(axis);
    if (!labels)
      return place.at(axis).report(`the matrix has no axis ${show(axis)}. ${choices(axis, [...axes.keys()])}`);
    for (const value of wanted.map(String).filter((each) => !labels.has(each))) {
      place
        .at(axis)
        .report(`no case has ${show(value)}, so this rule would check nothing. ${choices(value, [...labels])}`);
    }
    return wanted.map(String).includes(String(params[axis]));
  });
  return verdicts.every(Boolean);
}

function planExpectations(variant: Variant, declared: Declared | undefined): Expectation[] {
  return Object.entries(variant.value.expect).flatMap(([metric, rules]) =>
    rules.flatMap(({ where, min, max, maxRegression }, index) => {
      const place = rules.length > 1 ? variant.place.at('expect', metric, index) : variant.place.at('expect', metric);
      if ((min ?? max ?? maxRegression) === undefined) place.report('needs `min`, `max` or `maxRegression`.');
      if ((min ?? -Infinity) > (max ?? Infinity)) place.report(`no value is both at least ${min} and at most ${max}.`);
      if (!matches(where, variant, place.at('where'))) return [];
      if (declared && !declared.has(metric)) {
        variant.place
          .at('expect', metric)
          .report(`\`metrics\` gives no ${show(metric)}. ${choices(metric, [...declared.keys()])}`);
      } else if (declared && maxRegression !== undefined && !declared.get(metric)) {
        place
          .at('maxRegression')
          .report('needs to know which way is worse. Give the metric `better: higher` or `better: lower`.');
      }
      return [{ metric, min, max, maxRegression }];
    }),
  );
}

/** A case's metrics and its rules. Without the job, only what does not depend on it is checked. */
export function planMeasures(variant: Variant, job: Job | undefined): Pick<Case, 'metrics' | 'expect'> {
  const { value, broken } = variant;
  const declared: Declared = new Map();
  if (job?.tasks ?? value.tasks)
    for (const [name, { better }] of Object.entries(TASK_METRICS)) declared.set(name, better);
  const roles = job && [
    ...job.roles.map(({ name }) => name),
    ...(Object.keys(value.services).length ? ['service'] : []),
  ];
  const metrics = value.metrics.flatMap((metric, index) => {
    const place = variant.place.at('metrics', index);
    const spec = toSpec(metric, place);
    if (!spec) return [];
    if (spec.role && roles && !roles.includes(spec.role)) {
      place.at('role').report(`the job has no role ${show(spec.role)}. ${choices(spec.role, roles)}`);
    }
    const partial = job && whySumMisleads(spec, job, variant);
    if (partial) place.at('across').report(`${partial}. Use \`across: mean\`.`);
    const kinds = spec.type === 'parser' ? parserNamed(spec.parser).metrics : { [spec.name]: spec };
    for (const [name, { better }] of Object.entries(kinds)) {
      if (declared.has(name)) place.report(`gives a second metric named ${show(name)}. Each name must be unique.`);
      declared.set(name, better);
    }
    return [spec];
  });
  const isComplete =
    metrics.length === value.metrics.length &&
    !broken.has('metrics') &&
    !broken.has('tasks') &&
    (job || !value.manifest);
  return { metrics, expect: planExpectations(variant, isComplete ? declared : undefined) };
}
