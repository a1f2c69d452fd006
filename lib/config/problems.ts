import { InputError } from '../runtime/errors.ts';
import { mayBeSecret } from './secrecy.ts';
import type { Path } from './values.ts';

export interface Position {
  line: number;
  column: number;
}

export interface Problem extends Position {
  file: string;
  /** Such as `experiments[0].timeout`. Empty for the file as a whole. */
  path: string;
  message: string;
}

const MOST_PROBLEMS = 100;
/** One problem of an experiment comes again with each of its cases. */
const MOST_REPORTS = 2000;

function describe({ file, line, column, path, message }: Problem): string {
  // Keys are the user's text, and must not reach a terminal as control codes.
  return `${file}:${line}:${column}: ${path ? `${path}: ` : ''}${message}`.replace(/\p{Cc}/gu, '\uFFFD');
}

export class ConfigError extends InputError {
  readonly problems: Problem[];
  readonly configName: string | undefined;

  constructor(problems: Problem[], configName?: string) {
    const rest = problems.length >= MOST_PROBLEMS ? [`Stopped after ${MOST_PROBLEMS} problems.`] : [];
    super([...problems.map(describe), ...rest].join('\n'));
    this.problems = problems;
    this.configName = configName;
  }
}

/** Gathers every problem, so that the user sees them all at once. One that many cases share is kept once. */
export class Problems {
  configName: string | undefined;
  /** Counts repeats too, so it tells whether a piece of work met a problem. */
  reports = 0;
  private readonly found = new Map<string, Problem>();

  add(problem: Problem): void {
    this.reports++;
    this.found.set(describe(problem), problem);
    if (this.found.size >= MOST_PROBLEMS || this.reports >= MOST_REPORTS) throw this.error();
  }

  get any(): boolean {
    return this.found.size > 0;
  }

  error(): ConfigError {
    const problems = [...this.found.values()];
    problems.sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column);
    return new ConfigError(problems, this.configName);
  }
}

export interface SourceFile {
  name: string;
  problems: Problems;
  /** Where the value is, or else its nearest ancestor that is written down. */
  locate(path: Path): Position;
}

/** Such as `experiments[0].timeout`. */
export function pathText(path: Path): string {
  const step = (key: string | number): string =>
    typeof key === 'number' ? `[${key}]` : `.${mayBeSecret(key) ? '…' : key.slice(0, 60)}`;
  return path.map(step).join('').replace(/^\./, '');
}

/** A spot in a file, to which problems can be pinned. */
export class Place {
  readonly file: SourceFile;
  readonly path: Path;

  constructor(file: SourceFile, path: Path = []) {
    this.file = file;
    this.path = path;
  }

  at(...keys: Path): Place {
    return new Place(this.file, [...this.path, ...keys]);
  }

  report(message: string): undefined {
    this.file.problems.add({
      file: this.file.name,
      ...this.file.locate(this.path),
      path: pathText(this.path),
      message,
    });
  }

  /** Reports a problem after which nothing more can be checked. */
  refuse(message: string): never {
    this.report(message);
    throw this.file.problems.error();
  }
}
