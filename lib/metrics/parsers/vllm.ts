import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS, unfinished, type Values } from './parser.ts';

interface State {
  results: number;
  /** The result is the table of `bench serve`. */
  served?: true;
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

/** `bench throughput` and `bench latency`. Older versions print only the first of each. */
const OFFLINE_FIELDS = Object.entries({
  requests_per_sec: /Throughput: (\S+) requests\/s, /,
  output_tokens_per_sec: /Throughput: .* (\S+) output tokens\/s/,
  latency_mean: /Avg latency: (\S+) seconds/,
  latency_p50: /50% percentile latency: (\S+) seconds/,
  latency_p99: /99% percentile latency: (\S+) seconds/,
});
const OFFLINE_RESULT = /Throughput: \S+ requests\/s, |Avg latency: \S+ seconds/;

/** A share, as `0.01` or `1%`. */
function toShare(value: unknown): number {
  const [, amount, percent] = /^(\d*\.?\d+) ?(%?)$/.exec(String(value)) ?? [];
  // A bare 1 could mean one request, 1% or all of them.
  return percent ? Number(amount) / 100 : Number(amount) < 1 ? Number(amount) : Number.NaN;
}

export const vllm: Parser<State> = {
  name: 'vllm',
  looksFor: 'the result of vllm bench serve, throughput or latency',
  metrics: {
    requests_per_sec: { unit: 'requests/s', better: 'higher', per: 'replica', optional: true },
    output_tokens_per_sec: { unit: 'tokens/s', better: 'higher', per: 'replica', optional: true },
    ttft_p99: { unit: 'ms', better: 'lower', optional: true },
    tpot_p99: { unit: 'ms', better: 'lower', optional: true },
    latency_mean: { unit: 's', better: 'lower', optional: true },
    latency_p50: { unit: 's', better: 'lower', optional: true },
    latency_p99: { unit: 's', better: 'lower', optional: true },
  },
  options: { maxFailed: { allowed: 'a share of the requests, such as 1%', accepts: (value) => toShare(value) <= 1 } },
  needles: ['Successful requests:', 'Namespace(', 'Throughput: ', ' latency: '],
  start: () => ({ results: 0, open: false, values: {} }),
  wantsEveryLine: (state) => state.open,
  read(state: State, line: string): void {
    if (line.includes('Successful requests:')) {
      state.results++;
      state.served = state.open = true;
    } else if (OFFLINE_RESULT.test(line)) state.results++;
    else if (line.includes('=========')) state.open = false;
    state.values.asked = numberIn(line, /[( ]num_prompts=(\d+)/) ?? state.values.asked;
    for (const [name, field] of state.open ? FIELDS : state.served ? [] : OFFLINE_FIELDS) {
      const value = numberIn(line, field);
      if (value !== undefined) state.values[name] = value;
    }
  },
  result(state: State, options: Record<string, unknown>): Outcome | undefined {
    if (state.results === 0) return undefined;
    if (state.results > 1) return SEVERAL_RUNS;
    const problem = state.served && problemOfTable(state, toShare(options.maxFailed ?? 0));
    if (problem) return problem;
    // It prints 0.00 for a rate that two decimals cannot hold, and for a time that it had no tokens to measure.
    const values = Object.fromEntries(Object.entries(state.values).filter(([, value]) => value !== 0));
    const measured = Object.keys(vllm.metrics).some((name) => name in values);
    return measured ? { values } : { problem: 'every figure of the result is zero' };
  },
};

function problemOfTable({ open, values }: State, maxFailed: number): Outcome | undefined {
  if (values.requests_per_sec === undefined || (open && values.tpot_p99 === undefined)) {
    return unfinished('the table of results is cut off');
  }
  const successful = values.successful ?? 0;
  if (successful === 0) return { problem: 'no request succeeded' };
  // Older versions print no count of failures, but they do print their arguments.
  const failed = values.failed ?? Math.max(0, (values.asked ?? 0) - successful);
  if (failed / (failed + successful) <= maxFailed) return undefined;
  return {
    problem: `${failed} of ${failed + successful} requests failed. The option maxFailed allows a share, such as 1%`,
  };
}
