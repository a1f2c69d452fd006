import { EXTRA_ROLE } from '../jobs/extras.ts';
import { LogReader } from '../metrics/reader.ts';
import type { MetricSpec, Replica } from '../metrics/spec.ts';
import { Masker } from '../secrets/mask.ts';

const TAIL_BYTES = 4096;

/** What one poll hands to the next. It is stored, so it holds nothing unmasked. */
export interface LogState {
  replica: Replica;
  /** How many bytes are stored as parts. */
  stored: number;
  reader: unknown;
  tail: string;
  gap?: string;
}

/** One replica's log on its way to storage: parsed, then masked, then gathered into parts. */
export class ReplicaLog {
  readonly replica: Replica;
  gap: string | undefined;
  stored: number;
  waitingBytes = 0;
  private waiting: Buffer[] = [];
  private tail: Buffer;
  private reader: LogReader;
  private readonly specs: MetricSpec[];
  private readonly masker: Masker;

  constructor(specs: MetricSpec[], needles: Buffer[], from: Pick<LogState, 'replica'> & Partial<LogState>) {
    this.specs = specs;
    this.replica = from.replica;
    this.gap = from.gap;
    this.stored = from.stored ?? 0;
    this.tail = Buffer.from(from.tail ?? '');
    this.reader = new LogReader(specs, from.replica, from.reader);
    this.masker = new Masker(needles);
  }

  write(bytes: Buffer): void {
    if (this.replica.role !== EXTRA_ROLE) this.reader.write(bytes);
    this.keep(this.masker.write(bytes));
  }

  restart(): void {
    this.gap = undefined;
    this.reader = new LogReader(this.specs, this.replica);
  }

  /** No more bytes will come in this poll. */
  pause(ended: boolean): void {
    if (ended) this.reader.end();
    this.keep(this.masker.flush());
  }

  /** The bytes that are not stored yet, which the caller now must store. */
  take(): Buffer {
    const bytes = Buffer.concat(this.waiting);
    this.waiting = [];
    this.waitingBytes = 0;
    return bytes;
  }

  state(): LogState {
    const { replica, stored, gap } = this;
    return { replica, stored, gap, reader: this.reader.save(), tail: this.tail.toString() };
  }

  private keep(masked: Buffer): void {
    if (masked.length === 0) return;
    // A copy, since a slice would keep the whole of a network buffer alive.
    this.waiting.push(Buffer.from(masked));
    this.waitingBytes += masked.length;
    this.tail = Buffer.concat([this.tail, masked.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
  }
}
