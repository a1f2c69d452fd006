import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS, unfinished, type Values } from './parser.ts';

interface State {
  results: number;
  /** Inside the result's table. */
  open: boolean;
  values: Values;
}

/** Before version 0.4 the same units follow the values. */
const FIELDS = Object.entries({
  successful: /Successful requests: *(\S+)/,
  failed: /Failed requests: *(\S+)/,
  requests_per_sec: /Request throughput(?: \(req\/s\))?: *(\S+)/,
  // The capital keeps "Peak output token throughput" out.
  output_tokens_per_sec: /Output token throughput(?: \(tok\/s\))?: *(\S+)/,
  ttft_p99: /P99 TTFT(?: \(ms\))?: *(\S+)/,
  tpot_p99: /P99 TPOT(?: \(ms\))?: *(\S+)/,
});

/** A share, as `0.01` or `1%`. */
function toShare(value: unknown): number {
  const [, amount, percent] = /^(\d*\.?\d+) ?(%?)$/.exec(String(value)) ?? [];
  // A bare 1 could mean one request, 1% or all of them.
  return percent ? Number(amount) / 100 : Number(amount) < 1 ? Number(amount) : Number.NaN;
}

export const vllm: Parser<State> = {
  name: 'vllm',
  looksFor: 'the table "Serving Benchmark Result"',
  metrics: {
    requests_per_sec: { unit: 'requests/s', better: 'higher', per: 'replica' },
    output_tokens_per_sec: { unit: 'tokens/s', better: 'higher', per: 'replica', optional: true },
    ttft_p99: { unit: 'ms', better: 'lower', optional: true },
    tpot_p99: { unit: 'ms', better: 'lower', optional: true },
  },
  options: { maxFailed: { allowed: 'a share of the requests, such as 1%', accepts: (value) => toShare(value) <= 1 } },
  needles: ['Successful requests:', 'Namespace('],
  start: () => ({ results: 0, open: false, values: {} }),
  wantsEveryLine: (state) => state.open,
  read(state: State, line: string): void {
    if (line.includes('Successful requests:')) {
      state.results++;
      state.open = true;
    }
    if (!state.open) state.values.asked = numberIn(line, /[( ]num_prompts=(\d+)/) ?? state.values.asked;
    else if (line.includes('=========')) state.open = false;
    else {
      for (const [name, field] of FIELDS) {
        const value = numberIn(line, field);
        if (value !== undefined) state.values[name] = value;
      }
    }
  },
  result({ results, open, values }: State, options: Record<string, unknown>): Outcome | undefined {
    if (results === 0) return undefined;
    if (results > 1) return SEVERAL_RUNS;
    if (open && values.tpot_p99 === undefined) return unfinished('the table of results is cut off');
    const successful = values.successful ?? 0;
    if (successful === 0) return { problem: 'no request succeeded' };
    // Older versions print no count of failures, but they do print their arguments.
    const failed = values.failed ?? Math.max(0, (values.asked ?? 0) - successful);
    if (failed / (failed + successful) > toShare(options.maxFailed ?? 0)) {
      return {
        problem: `${failed} of ${failed + successful} requests failed. The option maxFailed allows a share, such as 1%`,
      };
    }
    return { values };
  },
};
