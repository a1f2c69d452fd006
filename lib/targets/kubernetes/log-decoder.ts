/** How far a container's log has been delivered. Lines may share a time, and stdout's may lag stderr's. */
export interface LogPosition {
  /** The latest time on any line so far: UTC, with nine decimals, so that times compare as strings. */
  time: string;
  /** How much has been delivered, counted from the first line with that time. */
  bytes: number;
}

/** How far out of order lines may be. */
const DISORDER_MS = 2000;
/** A progress bar may never end its line. */
const LONGEST_HELD_LINE = 2 ** 20;
const NEWLINE = 0x0a;
const UTC_TIME_LENGTH = 30;
const TIME = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;

/** The `sinceTime` that brings `position` back. Kubernetes takes whole seconds. */
export function sinceTimeFor({ time }: LogPosition): string {
  return `${new Date(Date.parse(time) - DISORDER_MS).toISOString().slice(0, 19)}Z`;
}

/** Turns a log with timestamps back into what the container wrote, leaving out all before `position`. */
export class LogDecoder {
  position: LogPosition | undefined;
  /** `seeking` until the line of `position` comes, and `missed` once it is clear that it will not. */
  state: 'seeking' | 'found' | 'missed';
  /** The time of the first line that it met. */
  firstTime: string | undefined;
  /** Time ran backwards. The kubelet skips one file and repeats another for a reader two rotations behind. */
  disordered = false;
  /** The kubelet reports its own failures in the body of a successful answer, with no time. */
  failure: string | undefined;
  private acceptsLater = false;
  private skip = 0;
  private held: Buffer = Buffer.alloc(0);
  private midLine = false;

  constructor(position?: LogPosition) {
    this.position = position && { ...position };
    this.state = position ? 'seeking' : 'found';
  }

  /** The line of `position` is gone for good: go on from the first later one. */
  skipAhead(): void {
    this.acceptsLater = true;
    this.state = 'seeking';
  }

  /** The new text in `chunk`, up to its last line's end. */
  push(chunk: Buffer): Buffer {
    const raw = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    const whole = raw.lastIndexOf(NEWLINE) + 1;
    const end = raw.length - whole > LONGEST_HELD_LINE ? raw.length : whole;
    this.held = raw.subarray(end);
    return this.decode(raw.subarray(0, end));
  }

  /** What a stream that has ended left without a newline. The decoder can then take the stream that follows it. */
  flush(): Buffer {
    const text = this.decode(this.held);
    this.held = Buffer.alloc(0);
    this.midLine = false;
    return text;
  }

  private decode(raw: Buffer): Buffer {
    const text = Buffer.allocUnsafe(raw.length);
    let length = 0;
    for (let start = 0; start < raw.length && this.state !== 'missed'; ) {
      const end = raw.indexOf(NEWLINE, start) + 1 || raw.length;
      if (!this.midLine) {
        const stamp = readStamp(raw, start, end);
        if (!stamp) {
          this.failure = raw.toString('utf8', start, Math.min(end, start + 200)).trim();
          break;
        }
        this.beginLine(stamp.time);
        start += stamp.length;
      }
      if (this.state === 'found' && this.position) {
        const skipped = Math.min(this.skip, end - start);
        const copied = raw.copy(text, length, start + skipped, end);
        this.skip -= skipped;
        this.position.bytes += copied;
        length += copied;
      }
      this.midLine = raw[end - 1] !== NEWLINE;
      start = end;
    }
    // A copy, since whoever holds a slice holds all the room that the times took.
    return Buffer.from(text.subarray(0, length));
  }

  private beginLine(time: string): void {
    this.firstTime ??= time;
    const latest = this.position?.time ?? '';
    if (this.state === 'seeking') {
      if (time === latest) this.skip = this.position?.bytes ?? 0;
      if (time === latest || (time > latest && this.acceptsLater)) this.state = 'found';
      else if (time > latest && isFarAfter(time, latest)) this.state = 'missed';
    }
    if (this.state !== 'found' || this.skip > 0 || time === latest) return;
    if (time < latest && !isFarAfter(latest, time)) return;
    this.disordered ||= time < latest;
    this.position = { time, bytes: 0 };
  }
}

const isFarAfter = (time: string, other: string): boolean => Date.parse(time) - Date.parse(other) > DISORDER_MS;

function readStamp(raw: Buffer, start: number, end: number): { time: string; length: number } | undefined {
  const after = start + UTC_TIME_LENGTH;
  if (after < end && raw[after] === 0x20 && raw[after - 1] === 0x5a && raw[start + 19] === 0x2e) {
    return { time: raw.toString('latin1', start, after), length: UTC_TIME_LENGTH + 1 };
  }
  // A node's own files drop trailing zeros, and a node may keep local time.
  const [stamp, seconds, decimals = '', zone] = TIME.exec(raw.toString('latin1', start, start + 36)) ?? [];
  if (!stamp) return undefined;
  const utc = new Date(`${seconds}${zone}`).toISOString().slice(0, 19);
  return { time: `${utc}.${decimals.padEnd(9, '0')}Z`, length: stamp.length };
}
