import type { Environment } from '../results/record.ts';
import { type Transport, transport } from './efa.ts';
import { FACTS_WITHIN_BYTES, facts } from './facts.ts';
import { follow, LineSplitter } from './lines.ts';
import { type Matches, prepare, readMatches, startMatches } from './matches.ts';
import { parserNamed } from './parsers.ts';
import { type MetricSpec, type Replica, readsReplica } from './spec.ts';

/** What has been learnt from one replica's log. */
export interface LogState {
  bytes: number;
  transport: Transport;
  facts: Environment;
  /** By the position of the spec; null where it does not read this log. */
  metrics: unknown[];
  /** Positions of specs whose value may have been in a line too long to read. */
  overlong: number[];
}

/** Reads one replica's log as it arrives, in bounded memory. It can be saved, and carried on in another process. */
export class LogReader {
  readonly #specs: MetricSpec[];
  readonly #state: LogState;
  readonly #lines = new LineSplitter({
    block: (text, ascii) => this.#read(text, ascii),
    overlong: (text) => this.#skip(text),
  });

  constructor(specs: MetricSpec[], replica: Replica, saved?: unknown) {
    this.#specs = specs;
    this.#state = saved ? (structuredClone(saved) as LogState) : startLog(specs, replica);
  }

  write(bytes: Buffer): void {
    this.#lines.write(bytes);
  }

  /** Reads a last line that has no line end. */
  end(): void {
    this.#lines.end();
  }

  /** JSON with no log text in it. Call it at a line's end: an unfinished line is not part of it. */
  save(): unknown {
    return structuredClone(this.#state);
  }

  #read(text: string, ascii: boolean): void {
    const state = this.#state;
    if (state.bytes < FACTS_WITHIN_BYTES) follow(facts, state.facts, text);
    state.bytes += text.length;
    follow(transport, state.transport, text);
    this.#specs.forEach((spec, index) => {
      const metric = state.metrics[index];
      if (!metric) return;
      if (spec.type === 'parser') follow(parserNamed(spec.parser), metric, text);
      if (spec.type === 'pattern') readMatches(spec, metric as Matches, text, ascii);
    });
  }

  #skip(text: string): void {
    const { metrics, overlong } = this.#state;
    const lower = text.toLowerCase();
    this.#specs.forEach((spec, index) => {
      if (spec.type === 'file' || !metrics[index] || overlong.includes(index)) return;
      const { needles } = spec.type === 'parser' ? parserNamed(spec.parser) : prepare(spec).pattern;
      if (needles.some((needle) => lower.includes(needle.toLowerCase()))) overlong.push(index);
    });
  }
}

export function startLog(specs: MetricSpec[], replica: Replica): LogState {
  // Hundreds of replicas are read in one process, and as a rule it is the first whose value counts.
  const medianLimit = replica.index === 0 ? 100_000 : 10_000;
  const metrics = specs.map((spec) => {
    if (spec.type === 'file' || !readsReplica(spec, replica)) return null;
    return spec.type === 'parser' ? parserNamed(spec.parser).start(medianLimit) : startMatches(medianLimit);
  });
  return { bytes: 0, transport: {}, facts: {}, metrics, overlong: [] };
}
