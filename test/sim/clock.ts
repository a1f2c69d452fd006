import { realWorkPending } from './real-work.ts';

const START = Date.parse('2027-01-04T03:00:00Z');
const HORIZON_MS = 400 * 24 * 3600_000;

/**
 * A discrete-event clock. Whenever everything else is waiting and some `sleep` is pending, it jumps to the next
 * timer. Timers of one instant fire in the order they were set, so a scenario always takes the same course.
 */
export class VirtualClock {
  #now;
  #horizon;
  /** Each instant's timers, and those instants from last to first. */
  #timers = new Map();
  #instants = [];
  #sleepers = 0;
  #holds = 0;
  #ticking = false;
  #whenQuiet = [];

  constructor(start = START) {
    this.#now = start;
    this.#horizon = start + HORIZON_MS;
  }

  now = () => this.#now;

  sleep = (ms, signal) => this.#sleep(ms, signal);

  /** A background timer: it fires when time passes it, but does not make time pass. Gives a function to cancel it. */
  after = (ms, fire) => {
    const timer = this.#set(ms, fire, false);
    return () => this.#cancel(timer);
  };

  /** The clock of one process. Once that is killed, none of its sleeps ever ends. */
  forProcess() {
    const life = { dead: false, timers: new Set() };
    return {
      now: this.now,
      sleep: (ms, signal) => (life.dead ? new Promise(() => {}) : this.#sleep(ms, signal, life.timers)),
      isDead: () => life.dead,
      kill: () => {
        life.dead = true;
        for (const timer of life.timers) this.#cancel(timer);
        life.timers.clear();
      },
    };
  }

  /** Time stands still until this real work is done. */
  async hold(work) {
    this.#holds++;
    try {
      return await work;
    } finally {
      this.#holds--;
      this.#wake();
    }
  }

  /** Resolves once nothing is asleep. */
  quiet() {
    return new Promise((resolve, reject) => {
      this.#whenQuiet.push({ resolve, reject });
      this.#wake();
    });
  }

  #sleep(ms, signal, owned) {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const end = () => {
        owned?.delete(timer);
        signal?.removeEventListener('abort', abort);
        resolve();
      };
      const abort = () => {
        if (timer.done) return;
        this.#cancel(timer);
        end();
      };
      const timer = this.#set(ms, end, true);
      owned?.add(timer);
      signal?.addEventListener('abort', abort);
      this.#wake();
    });
  }

  #set(ms, fire, sleeper) {
    if (Number.isNaN(Number(ms))) throw new Error(`A timer was set for ${ms} ms`);
    const endless = ms > HORIZON_MS;
    const timer = { fire, sleeper: sleeper && !endless, done: false };
    if (endless) return timer;
    if (sleeper) this.#sleepers++;
    const at = this.#now + Math.max(0, Math.ceil(ms));
    const peers = this.#timers.get(at);
    if (peers) peers.push(timer);
    else {
      this.#timers.set(at, [timer]);
      let place = this.#instants.length;
      while (place > 0 && this.#instants[place - 1] < at) place--;
      this.#instants.splice(place, 0, at);
    }
    return timer;
  }

  #cancel(timer) {
    if (timer.done) return;
    timer.done = true;
    if (timer.sleeper) this.#sleepers--;
  }

  #wake() {
    if (this.#ticking) return;
    this.#ticking = true;
    setImmediate(this.#tick);
  }

  /** An immediate runs only when every promise and stream has gone as far as it can. */
  #tick = () => {
    this.#ticking = false;
    if (this.#holds > 0) return;
    if (realWorkPending()) return this.#wake();
    if (this.#sleepers === 0) {
      for (const { resolve } of this.#whenQuiet.splice(0)) resolve();
      return;
    }
    if (this.#now > this.#horizon) {
      const error = new Error('The simulation was still busy after 400 days');
      if (this.#whenQuiet.length === 0) throw error;
      for (const { reject } of this.#whenQuiet.splice(0)) reject(error);
      return;
    }
    this.#wake();
    this.#fireNext();
  };

  #fireNext() {
    for (let fired = false; !fired; ) {
      const at = this.#instants.pop();
      const timers = this.#timers.get(at);
      this.#timers.delete(at);
      for (const timer of timers) {
        if (timer.done) continue;
        this.#now = at;
        fired = true;
        this.#cancel(timer);
        timer.fire();
      }
    }
  }
}
