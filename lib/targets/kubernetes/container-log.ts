import type { Readable } from 'node:stream';
import type { Clock } from '../../runtime/clock.ts';
import type { KubeApi } from './api.ts';
import { LogDecoder, type LogPosition, sinceTimeFor } from './log-decoder.ts';
import { type LogSource, listRotated, readRotated } from './rotated-logs.ts';

export interface LogSink {
  write(text: Buffer): Promise<void>;
  gap(why: string): void;
  /** New bytes arrived, though they may not be written yet. */
  alive(): void;
  /** How much may wait in memory. */
  holdBytes: number;
}

/** What outlasts a hand-over. */
export interface LogProgress {
  /** When the container started and exited, by its node's clock. */
  startedAt: number;
  exit?: { at: number };
  /** When a read last found the log empty. */
  emptyAt?: number;
  position?: LogPosition;
  /** Roughly, with times. */
  logBytes?: number;
  /** The newest rotated file that has been accounted for. */
  lastRotated?: string;
  /** The time of the log's first line. */
  firstTime?: string;
  /** It was followed while large, with no way to see the node's files. */
  unchecked?: boolean;
}

export interface ReadOptions {
  follow: boolean;
  /** The container has been restarted once since. */
  previous: boolean;
  signal: AbortSignal;
}

/** With the default containerLogMaxFiles, the kubelet starts to delete once it holds this many rotated files. */
const ROTATED_FILES_KEPT = 4;
/** The kubelet looks at the size of logs every 10 s. */
const UNWATCHED_MS = 15_000;
const HOLD_MS = 10_000;
const REOPEN_MS = 1000;

/** A tenth of the kubelet's default size for rotation. */
export const mayHaveRotated = ({ logBytes = 0 }: LogProgress): boolean => logBytes > 2 ** 20;

class Rotated extends Error {}

/** Delivers each byte of one container's log once, over any number of reads, or reports a gap. */
export class ContainerLog {
  /** The last stream that could be opened followed the log to its end, through any rotation. */
  reachedEnd = false;
  private readonly api: KubeApi;
  private readonly clock: Clock;
  private readonly source: LogSource;
  private readonly sink: LogSink;
  private readonly saved: LogProgress;
  private mayReadNode = true;

  constructor(api: KubeApi, clock: Clock, source: LogSource, sink: LogSink, saved: LogProgress) {
    this.api = api;
    this.clock = clock;
    this.source = source;
    this.sink = sink;
    this.saved = saved;
  }

  async read(options: ReadOptions): Promise<void> {
    for (;;) {
      try {
        return await this.resume(options);
      } catch (error) {
        if (!(error instanceof Rotated)) throw error;
        await this.resume({ ...options, follow: false });
      }
    }
  }

  /**
   * Follows the last read. Without the node's files, what the kubelet dropped at a rotation can be neither seen nor
   * fetched, so a log is known to be whole only if its first line is still in the newest file.
   */
  async confirmWhole(options: ReadOptions): Promise<void> {
    if (!this.saved.unchecked) return;
    const decoder = new LogDecoder();
    for await (const chunk of await this.open(options)) {
      decoder.push(chunk);
      if (decoder.firstTime) break;
    }
    decoder.flush();
    if (decoder.firstTime === this.saved.firstTime) return;
    this.sink.gap('the kubelet rotated the log, which can drop lines: fetching them needs `get` on nodes/proxy');
  }

  private async resume(options: ReadOptions): Promise<void> {
    const { position } = this.saved;
    const { reachedEnd } = this;
    if (position) {
      const decoder = new LogDecoder(position);
      await this.pump(await this.open(options, sinceTimeFor(position)), decoder, options);
      if (decoder.state === 'found' || (reachedEnd && !decoder.firstTime)) return;
    }
    await this.readAllFiles(options);
  }

  /** Lists the rotated files only once the newest is open, so that no rotation can fall between the two. */
  private async readAllFiles(options: ReadOptions): Promise<void> {
    let decoder = new LogDecoder(this.saved.position);
    let read: string | undefined;
    for (;;) {
      const newest = await this.open(options);
      try {
        const rotated = await this.listRotated(options.signal);
        if (!rotated || rotated.at(-1) === read) {
          if (decoder.state !== 'found' || (!rotated && this.ranUnwatched())) this.lose(decoder);
          return await this.pump(newest, decoder, options).finally(() => {
            this.saved.emptyAt = this.saved.position ? undefined : this.clock.now();
          });
        }
        newest.destroy();
        // The runtime writes to a renamed file until the kubelet tells it to open the new one.
        await this.clock.sleep(REOPEN_MS, options.signal);
        decoder = await this.recover(rotated, options.signal);
        read = rotated.at(-1);
        this.saved.lastRotated = read;
      } finally {
        newest.destroy();
      }
    }
  }

  /** Whether the log's very start may have been rotated away. */
  private ranUnwatched(): boolean {
    const { position, startedAt, emptyAt = startedAt, exit } = this.saved;
    return !position && (exit?.at ?? this.clock.now()) - emptyAt > UNWATCHED_MS;
  }

  private async recover(rotated: string[], signal: AbortSignal): Promise<LogDecoder> {
    const { position } = this.saved;
    const feed = async (names: string[], decoder: LogDecoder): Promise<LogDecoder> => {
      const files = readRotated(this.api, this.source, names, {
        signal,
        sinceTime: position && sinceTimeFor(position),
      });
      await this.pump(files, decoder, { follow: false, signal });
      return decoder;
    };
    // Files are large, and the position is nearly always in the last one.
    for (let first = rotated.length - 1; position && first >= 0; first--) {
      const decoder = await feed(rotated.slice(first), new LogDecoder(position));
      if (decoder.state === 'found') return decoder;
    }
    const decoder = new LogDecoder(position);
    if (position || rotated.length >= ROTATED_FILES_KEPT) this.lose(decoder);
    return feed(rotated, decoder);
  }

  private lose(decoder: LogDecoder): void {
    this.sink.gap('the kubelet may have rotated part of the log away before it was read');
    decoder.skipAhead();
  }

  private async listRotated(signal: AbortSignal): Promise<string[] | undefined> {
    const rotated = this.mayReadNode ? await listRotated(this.api, this.source, signal) : undefined;
    this.mayReadNode = rotated !== undefined;
    return rotated;
  }

  private async open({ follow, previous, signal }: ReadOptions, sinceTime?: string): Promise<Readable> {
    const stream = await this.api.logs(this.source, { follow, previous, signal, sinceTime, timestamps: true });
    this.reachedEnd = false;
    // It can fail before it is read, and the reader then still finds the error.
    return stream.on('error', () => {});
  }

  /**
   * When it follows a log through a rotation, the kubelet moves to the new file without a last look at the old one.
   * So a large log is held back until the node shows that there has been no rotation; after one, it is read again.
   */
  private async pump(
    chunks: AsyncIterable<Buffer>,
    decoder: LogDecoder,
    { follow, signal }: Pick<ReadOptions, 'follow' | 'signal'>,
  ): Promise<void> {
    const { saved, sink, clock } = this;
    const mustCheck = (): boolean => follow && this.mayReadNode && mayHaveRotated(saved);
    let held: Buffer[] = [];
    let heldBytes = 0;
    let deliveredAt = clock.now();
    const deliver = async (): Promise<void> => {
      const last = mustCheck() ? (await this.listRotated(signal))?.at(-1) : undefined;
      if (last !== undefined && last !== saved.lastRotated) {
        saved.lastRotated = last;
        throw new Rotated();
      }
      if (follow && !this.mayReadNode && mayHaveRotated(saved)) saved.unchecked = true;
      if (decoder.disordered) sink.gap('the log was rotated faster than it could be read');
      const text = Buffer.concat(held);
      [held, heldBytes, deliveredAt] = [[], 0, clock.now()];
      if (text.length > 0) {
        saved.firstTime ??= decoder.firstTime;
        saved.position = decoder.position && { ...decoder.position };
        await sink.write(text);
      }
      if (decoder.failure !== undefined) throw new Error(decoder.failure);
    };

    for await (const chunk of chunks) {
      const text = decoder.push(chunk);
      if (decoder.state === 'missed') return;
      if (text.length > 0 || (decoder.state === 'found' && !chunk.includes('\n'))) {
        sink.alive();
        saved.logBytes = (saved.logBytes ?? 0) + chunk.length;
      }
      held.push(text);
      heldBytes += text.length;
      const due = heldBytes >= sink.holdBytes || clock.now() - deliveredAt >= HOLD_MS;
      if (due || !mustCheck() || decoder.failure !== undefined) await deliver();
      signal.throwIfAborted();
    }
    signal.throwIfAborted();
    held.push(decoder.flush());
    await deliver();
    this.reachedEnd = follow && decoder.state === 'found';
  }
}
