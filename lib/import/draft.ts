import { FILL_IN } from '../config/template.ts';
import { parseNumber } from '../config/units.ts';
import { isMapping, type Mapping, type Path, unwrapped, valueAt } from '../config/values.ts';

export const fillIn = (what: string): string => `${FILL_IN}${what}>`;

/** The config that the imported files add up to. */
export interface Draft {
  settings: Mapping;
  /** Present once any file has described an EKS cluster or its nodes. */
  cluster?: { version?: string; nodes: Mapping };
  secrets: Mapping;
  experiments: Mapping[];
  /** Everything that was dropped or changed, each starting with its file. */
  changes: string[];
}

/** One imported document. It remembers what was taken from it, so that nothing is dropped unsaid. */
export class Input {
  readonly file: string;
  readonly value: unknown;
  private readonly draft: Draft;
  private readonly taken: Path[] = [];

  constructor(file: string, value: unknown, draft: Draft) {
    this.file = file;
    this.value = value;
    this.draft = draft;
  }

  /** The value, without accounting for it. ksonnet writes an absent value as "null". */
  peek(...path: Path): unknown {
    const value = valueAt(this.value, path);
    return value === null || value === 'null' || value === '' ? undefined : value;
  }

  take(...path: Path): unknown {
    this.taken.push(path);
    return unwrapped(this.peek(...path));
  }

  /** As it was written, so that a version 1.30 keeps its zero. */
  text(...path: Path): string | undefined {
    this.taken.push(path);
    return this.peek(...path)?.toString();
  }

  /** A number if it is one. Anything else stays as written, to be marked as a value to fill in. */
  count(...path: Path): number | string | undefined {
    const text = this.text(...path);
    return text && (parseNumber(text) ?? text);
  }

  note(change: string): void {
    this.draft.changes.push(`${this.file}: ${change}`);
  }

  drop(path: Path, why: string): void {
    if (this.take(...path) !== undefined) this.note(`dropped ${path.join('.')}: ${why}`);
  }

  /** Names the keys that nothing took. Never their values, which may be secret. */
  dropRest(): void {
    const rest = this.untaken([], this.taken).map((path) => path.join('.'));
    if (rest.length) this.note(`dropped, with no counterpart here: ${rest.join(', ')}`);
  }

  private untaken(path: Path, taken: Path[]): Path[] {
    const value = this.peek(...path);
    if (value === undefined || taken.some((each) => each.length === path.length)) return [];
    if (path.length && !taken.length) return [path];
    if (!isMapping(value) && !Array.isArray(value)) return [path];
    return Object.keys(value).flatMap((key) =>
      this.untaken(
        [...path, key],
        taken.filter((each) => String(each[path.length]) === key),
      ),
    );
  }
}

const PARSER_OF_PROGRAM: [RegExp, string][] = [
  [/\b(all_?reduce|all_?gather|alltoall|reduce_scatter|broadcast|sendrecv)_perf\b/, 'nccl'],
  [/tf_cnn_benchmarks/, 'tf-cnn'],
  [/_synthetic_benchmark\.py/, 'horovod'],
  [/pretrain_(gpt|bert|t5)\.py/, 'megatron'],
  [/torchtitan/, 'torchtitan'],
  [/vllm\W{1,3}bench\W{1,3}(serve|throughput|latency)|benchmark_serving\.py/, 'vllm'],
  [/"fio[" ]/, 'fio'],
];

/** The built-in parser for the program that a job runs. */
export function metricsFor(job: unknown, input: Input): string[] | undefined {
  const text = JSON.stringify(job);
  const parser = PARSER_OF_PROGRAM.find(([program]) => program.test(text))?.[1];
  input.note(
    parser
      ? `added the ${parser} parser, which fits its command`
      : 'no built-in parser fits its command: add `metrics` to get numbers',
  );
  return parser ? [parser] : undefined;
}
