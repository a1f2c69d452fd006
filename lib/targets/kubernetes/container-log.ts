import type { Readable } from 'node:stream';
import type { KubeApi } from './api.ts';
import { LogDecoder, type LogPosition, sinceTimeFor } from './log-decoder.ts';
import { type LogSource, listRotated, readRotated } from './rotated-logs.ts';

export interface LogSink {
  write(text: Buffer): Promise<void>;
  gap(why: string): void;
  /** Bytes arrived, perhaps not yet a whole line. */
  alive(): void;
}

export interface ReadOptions {
  follow: boolean;
  /** The container has been restarted once since. */
  previous: boolean;
  /** It has run unwatched for long enough that its log may have been rotated. */
  late: boolean;
  signal: AbortSignal;
}

/** With the default containerLogMaxFiles, the kubelet starts to delete once it holds this many rotated files. */
const ROTATED_FILES_KEPT = 4;

/** Delivers each byte of one container's log once, over any number of reads, or reports a gap. */
export class ContainerLog {
  private readonly api: KubeApi;
  private readonly source: LogSource;
  private readonly sink: LogSink;
  private readonly saved: { position?: LogPosition };
  /** The last stream that could be opened followed the log to its end, through any rotation. */
  reachedEnd = false;

  constructor(api: KubeApi, source: LogSource, sink: LogSink, saved: { position?: LogPosition }) {
    this.api = api;
    this.source = source;
    this.sink = sink;
    this.saved = saved;
  }

  async read(options: ReadOptions): Promise<void> {
    const { position } = this.saved;
    const { reachedEnd } = this;
    if (position) {
      const decoder = new LogDecoder(position);
      await this.pump(await this.open(options, sinceTimeFor(position)), decoder, options);
      if (decoder.state === 'found' || (reachedEnd && !decoder.sawLines)) return;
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
        const rotated = await listRotated(this.api, this.source, options.signal);
        const last = rotated?.at(-1);
        if (!rotated || last === read) {
          if (decoder.state !== 'found' || (!rotated && options.late && !this.saved.position)) this.lose(decoder);
          return await this.pump(newest, decoder, options);
        }
        newest.destroy();
        decoder = await this.recover(rotated, options.signal);
        read = last;
      } finally {
        newest.destroy();
      }
    }
  }

  private async recover(rotated: string[], signal: AbortSignal): Promise<LogDecoder> {
    const feed = async (names: string[], decoder: LogDecoder): Promise<LogDecoder> => {
      await this.pump(readRotated(this.api, this.source, names, signal), decoder, { follow: false, signal });
      return decoder;
    };
    const { position } = this.saved;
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

  private async open({ follow, previous, signal }: ReadOptions, sinceTime?: string): Promise<Readable> {
    const stream = await this.api.logs(this.source, { follow, previous, signal, sinceTime, timestamps: true });
    this.reachedEnd = false;
    // It can fail before it is read, and the reader then still finds the error.
    return stream.on('error', () => {});
  }

  private async pump(
    chunks: AsyncIterable<Buffer>,
    decoder: LogDecoder,
    { follow, signal }: Pick<ReadOptions, 'follow' | 'signal'>,
  ): Promise<void> {
    for await (const chunk of chunks) {
      const text = decoder.push(chunk);
      if (text.length > 0 || (decoder.state === 'found' && !chunk.includes('\n'))) this.sink.alive();
      await this.deliver(text, decoder);
      if (decoder.state === 'missed') return;
      signal.throwIfAborted();
    }
    signal.throwIfAborted();
    await this.deliver(decoder.flush(), decoder);
    this.reachedEnd = follow && decoder.state === 'found';
  }

  private async deliver(text: Buffer, decoder: LogDecoder): Promise<void> {
    if (decoder.disordered) this.sink.gap('the log was rotated faster than it could be read');
    decoder.disordered = false;
    if (text.length > 0) {
      this.saved.position = decoder.position && { ...decoder.position };
      await this.sink.write(text);
    }
    if (decoder.failure !== undefined) throw new Error(decoder.failure);
  }
}
