import { Readable } from 'node:stream';

const CHUNK_CHARACTERS = 64 * 1024;

/**
 * `lines` is a list of texts, spread evenly over the container's life, or of `{at, text}` with `at` in seconds.
 * A log too long to hold is `{count, text(index)}`.
 */
function indexed(lines = [], seconds) {
  const count = lines.count ?? lines.length;
  const spread = (index) => (Number.isFinite(seconds) ? ((index + 1) / count) * seconds : 0);
  if (!Array.isArray(lines)) return { count, at: spread, ...lines };
  if (typeof lines[0] === 'string') return { count, at: spread, text: (index) => lines[index] };
  return { count, at: (index) => lines[index].at, text: (index) => lines[index].text };
}

/** What a container prints, made only when it is read. */
export class ContainerLog {
  #followers = new Set();
  #endedAt;

  constructor(clock, { lines, seconds }) {
    this.clock = clock;
    this.startedAt = clock.now();
    this.lines = indexed(lines, seconds);
  }

  end() {
    this.#endedAt ??= this.clock.now();
    for (const { wake } of [...this.#followers]) wake();
  }

  /** Breaks off every reader, as the loss of the node does. */
  sever() {
    for (const { stream } of [...this.#followers]) stream.destroy(new Error('unexpected EOF'));
    this.end();
  }

  #timeOf(index) {
    return index < this.lines.count ? this.startedAt + Math.ceil(this.lines.at(index) * 1000) : Infinity;
  }

  #firstAt(time) {
    let [low, high] = [0, this.lines.count];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (this.#timeOf(middle) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** `isDead` says that the reader's process is gone. */
  read({ follow, timestamps, sinceTime, signal }, isDead) {
    // The API server passes `sinceTime` on in whole seconds.
    let next = sinceTime ? this.#firstAt(Math.floor(Date.parse(sinceTime) / 1000) * 1000) : 0;
    let stamp = { time: -1 };
    const openedAt = this.clock.now();
    const prefix = (time) => {
      if (stamp.time !== time) stamp = { time, text: new Date(time).toISOString().slice(0, -1) };
      return `${stamp.text}${String(next % 1e6).padStart(6, '0')}Z `;
    };
    const follower = { cancel() {} };
    const leave = () => {
      follower.cancel();
      this.#followers.delete(follower);
    };
    follower.wake = () => {
      leave();
      if (isDead()) return;
      const until = Math.min(follow ? this.clock.now() : openedAt, this.#endedAt ?? Infinity);
      let chunk = '';
      for (; this.#timeOf(next) <= until && chunk.length < CHUNK_CHARACTERS; next++) {
        chunk += `${timestamps ? prefix(this.#timeOf(next)) : ''}${this.lines.text(next)}\n`;
      }
      if (chunk) return void follower.stream.push(chunk);
      if (!follow || this.#endedAt !== undefined) return void follower.stream.push(null);
      follower.cancel = this.clock.after(this.#timeOf(next) - this.clock.now(), follower.wake);
      this.#followers.add(follower);
    };
    follower.stream = new Readable({
      signal,
      read: follower.wake,
      destroy(error, done) {
        leave();
        done(error);
      },
    });
    return follower.stream.on('error', () => {});
  }
}
