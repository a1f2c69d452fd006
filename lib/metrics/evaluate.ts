import { max, mean, min, sum } from 'd3-array';
import type { Environment } from '../results/record.ts';
import { efaProblem } from './efa.ts';
import type { FileState } from './file.ts';
import { type Matches, valueOfMatches } from './matches.ts';
import type { Reading } from './number.ts';
import type { MetricKind, Outcome, Values } from './parsers/parser.ts';
import { parserNamed } from './parsers.ts';
import { type LogState, startLog } from './reader.ts';
import { scopeOf } from './scope.ts';
import { type Across, type Metric, type MetricSpec, type Replica, readsReplica } from './spec.ts';
import { measureTasks, TASK_METRICS, type TaskTimes } from './tasks.ts';

export interface Evidence {
  specs: MetricSpec[];
  /** Every replica, the lead first. `saved` is from its LogReader, and absent if it printed nothing. */
  logs: { replica: Replica; saved?: unknown; gap?: string }[];
  /** From `readFileMetrics`. */
  files: FileState[];
  /** A GPU trial on several nodes that was given EFA. */
  needsEfa: boolean;
  tasks?: TaskTimes[];
  /** A value that is combined across replicas needs none from the other roles. By default all do. */
  sharesWork?(role: string): boolean;
}

export interface Evaluation {
  /** Only those that can be trusted. */
  metrics: Record<string, Metric>;
  /** Any of these makes the trial invalid. */
  problems: string[];
  environment: Environment;
}

interface Witness {
  replica: Replica;
  state: LogState;
  gap?: string;
  works: boolean;
}

/** A spec, as the same few questions whatever its type. */
interface Question {
  label: string;
  kinds: Record<string, MetricKind>;
  across?: Across;
  /** Each replica measures for itself, so a problem in any of them counts. */
  independent: boolean;
  missing: string;
  ask(witness: Witness): Outcome | undefined;
}

const COMBINE: Record<Across, (values: number[]) => number | undefined> = { sum, mean, min, max };

/** A trial's metrics, or the reasons why it has none to trust. */
export function evaluateMetrics({ specs, logs, files, needsEfa, tasks, sharesWork }: Evidence): Evaluation {
  const witnesses = logs.map(({ replica, saved, gap }) => ({
    replica,
    gap,
    works: sharesWork?.(replica.role) ?? true,
    state: (saved as LogState | undefined) ?? startLog(specs, replica),
  }));
  const job = witnesses.filter(({ replica }) => replica.role !== 'service');
  const services = witnesses.filter(({ replica }) => replica.role === 'service');
  const environment: Environment = Object.assign(
    {},
    ...[...job, ...services].reverse().map(({ state }) => state.facts),
  );

  const metrics = new Map<string, Metric>();
  const problems: string[] = [];
  const take = (label: string, kinds: Record<string, MetricKind>, outcome: Outcome, across?: Across): void => {
    const result = 'problem' in outcome ? outcome.problem : toMetrics(kinds, outcome, across);
    if (typeof result === 'string') problems.push(`${label}: ${result}`);
    else for (const [name, metric] of result) metrics.set(name, metric);
  };
  if (tasks) take('tasks', TASK_METRICS, measureTasks(tasks));
  specs.forEach((spec, index) => {
    const question = toQuestion(spec, index, files);
    const asked = witnesses.filter(({ replica }) => readsReplica(spec, replica));
    const doubt = spec.type === 'file' ? undefined : doubtAbout(asked, index);
    take(question.label, question.kinds, doubt ?? settle(question, asked), question.across);
  });

  const usedNccl =
    job.some(({ state }) => state.facts.nccl) || specs.some((spec) => spec.type === 'parser' && spec.parser === 'nccl');
  const transports = job.map(({ replica, state }) => ({ replica: replica.name, transport: state.transport }));
  const network = needsEfa ? efaProblem(transports, usedNccl) : undefined;
  if (network) return { metrics: {}, problems: [network, ...problems], environment };
  return { metrics: Object.fromEntries(metrics), problems, environment };
}

function toQuestion(spec: MetricSpec, index: number, files: FileState[]): Question {
  const where = spec.role ? `of role ${spec.role} ` : '';
  if (spec.type === 'parser') {
    const parser = parserNamed(spec.parser);
    return {
      label: parser.name,
      kinds: parser.metrics,
      across: spec.options.across as Across | undefined,
      independent: Object.values(parser.metrics).some(({ per }) => per === 'replica'),
      missing: `no log ${where}holds ${parser.looksFor}`,
      ask: ({ state }) => parser.result(state.metrics[index], spec.options),
    };
  }
  const { name, unit, better = null, across } = spec;
  const per = scopeOf(spec);
  const common = { label: name, kinds: { [name]: { unit, better, per } }, across, independent: false };
  const outcome = (reading: Reading | null | undefined): Outcome | undefined =>
    typeof reading === 'number' ? { values: { [name]: reading } } : (reading ?? undefined);
  if (spec.type === 'pattern') {
    return {
      ...common,
      missing: `no log line ${where}matches its pattern, ${spec.pattern}`,
      ask: ({ state }) => outcome(valueOfMatches(spec, state.metrics[index] as Matches)),
    };
  }
  const written = files.filter(({ readings }) => readings[index] !== null);
  const byReplica = new Map(written.map(({ replica, readings }) => [replica.name, readings[index]]));
  return {
    ...common,
    missing: `no replica ${where}wrote ${spec.file} to $EKSBENCH_OUTPUT`,
    ask: ({ replica }) => outcome(byReplica.get(replica.name)),
  };
}

function doubtAbout(witnesses: Witness[], index: number): Outcome | undefined {
  for (const { replica, gap, state } of witnesses) {
    if (gap !== undefined) return { problem: `not trusted, because part of ${replica.name}'s log is lost (${gap})` };
    if (state.overlong.includes(index)) {
      return { problem: `not trusted, because a line of ${replica.name}'s log that may hold it is longer than 1 MiB` };
    }
  }
  return undefined;
}

/** One outcome from those of the replicas. */
function settle({ ask, across, independent, missing, kinds }: Question, witnesses: Witness[]): Outcome {
  const answers: { values: Values; witness: Witness }[] = [];
  const silent: Witness[] = [];
  for (const witness of witnesses) {
    const outcome = ask(witness);
    if (!outcome) silent.push(witness);
    else if ('values' in outcome) answers.push({ ...outcome, witness });
    else return { problem: witnesses.length > 1 ? `in ${witness.replica.name}, ${outcome.problem}` : outcome.problem };
    if (outcome && !across && !independent) break;
  }
  const [lead] = answers;
  if (!lead) return { problem: missing };
  if (!across) return lead;

  const roles = new Set(answers.map(({ witness }) => witness.replica.role));
  const workersAnswer = answers.some(({ witness }) => witness.works);
  const absent = silent
    .filter(({ replica, works }) => roles.has(replica.role) || (workersAnswer && works))
    .map(({ replica }) => replica);
  if (absent[0]) {
    const who = absent.length > 1 ? `${absent[0].name} and ${absent.length - 1} more` : absent[0].name;
    return {
      problem: `${who} gave no value, so the ${across} across replicas is incomplete. If only one role gives it, set \`role\``,
    };
  }
  // A launcher's log holds the lines of all ranks, which were reduced to one rank's value and not added up.
  if (across === 'sum' && !workersAnswer && Object.values(kinds).some(({ per = 'job' }) => per !== 'job')) {
    const { name } = lead.witness.replica;
    return { problem: `only ${name} and no worker gave a value, so a sum across replicas would not cover the job` };
  }
  const combined = Object.keys(kinds).map((name) => {
    const values = answers.map(({ values }) => values[name]).filter((value) => value !== undefined);
    return [name, values.includes(null) ? null : values.length ? COMBINE[across](values as number[]) : undefined];
  });
  return { values: Object.fromEntries(combined) };
}

function toMetrics(
  kinds: Record<string, MetricKind>,
  { values, points }: Extract<Outcome, { values: unknown }>,
  across?: Across,
): [string, Metric][] | string {
  const metrics: [string, Metric][] = [];
  for (const [name, { unit, better, per = 'job', optional }] of Object.entries(kinds)) {
    const value = values[name];
    if (value === undefined && optional) continue;
    if (value === undefined) return `${name} is missing from the result`;
    if (value === null || !Number.isFinite(value)) return `${name} is not a finite number`;
    const metric: Metric = { value, unit, better };
    // A sum over the replicas covers the job already, and must not be multiplied by them again.
    if (per !== 'job' && across !== 'sum') metric.per = per;
    if (points?.[name]) metric.points = points[name];
    metrics.push([name, metric]);
  }
  return metrics;
}
