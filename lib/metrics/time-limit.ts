import { type Context, createContext, Script } from 'node:vm';

const ALLOWANCE_MS = 2000;
const EARNED_PER_CALL_MS = 1;
const EARNED_PER_BYTE_MS = 0.001;

/**
 * Processor time for work that may never end, such as a regular expression that backtracks.
 * Input earns time, so honest work on a long log never runs out.
 */
export class TimeLimit {
  #leftMs = ALLOWANCE_MS;
  /** Asking for processor time is a system call, so it is not counted until some work has looked slow. */
  #suspect = false;
  #sandbox?: { context: Context; script: Script };

  /** Undefined once the time is spent. `work` may be stopped and called again, so it must change nothing. */
  run<Result>(work: () => Result, bytes: number, mayHang: boolean): Result | undefined {
    if (this.#leftMs <= 0) return undefined;
    const earnedMs = EARNED_PER_CALL_MS + bytes * EARNED_PER_BYTE_MS;
    if (!mayHang && !this.#suspect) {
      const began = performance.now();
      const result = work();
      this.#suspect = performance.now() - began > earnedMs;
      return result;
    }
    this.#leftMs = Math.min(ALLOWANCE_MS, this.#leftMs + earnedMs);
    // The interruption goes by the wall clock. On a busy machine it comes with processor time left: try again.
    while (this.#leftMs > 0) {
      const before = process.cpuUsage();
      const result = mayHang ? this.#interruptibly(work) : work();
      const { user, system } = process.cpuUsage(before);
      this.#leftMs -= (user + system) / 1000;
      if (result !== undefined) return result;
    }
    return undefined;
  }

  #interruptibly<Result>(work: () => Result): Result | undefined {
    this.#sandbox ??= { context: createContext(), script: new Script('work()') };
    const { context, script } = this.#sandbox;
    context.work = work;
    try {
      return script.runInContext(context, { timeout: ALLOWANCE_MS + 100 });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
      throw error;
    }
  }
}
