import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS, unfinished } from './parser.ts';

/** Times in milliseconds. Some submissions log an event on every rank. */
interface Event {
  first: number;
  last: number;
}

interface State {
  start?: Event;
  stop?: Event;
  failure?: string;
  startedAgain?: true;
}

const RANKS_AGREE_WITHIN_MS = 10_000;
/** Since v0.7: `:::MLLOG {"time_ms": …, "key": "run_start", …}`. */
const RECORD = /:::MLLOG .*?"key": *"run_(start|stop)"/;
/** v0.6: `:::MLL 1558631916.589 run_start: {…}`. v0.5: `:::MLPv0.5.0 resnet 1541635651.951 (main.py:9) run_start`. */
const OLD_RECORD = /:::(?:MLL|MLPv[\d.]+ \w+) (\d+\.\d+) (?:\(\S+\) )?run_(start|stop)\b/;

export const mlperf: Parser<State> = {
  name: 'mlperf',
  looksFor: 'the MLLOG records run_start and run_stop',
  metrics: { time_to_train: { unit: 's', better: 'lower' } },
  needles: ['run_start', 'run_stop'],
  start: () => ({}),
  read(state: State, line: string): void {
    const old = OLD_RECORD.exec(line);
    const key = (old?.[2] ?? RECORD.exec(line)?.[1]) as 'start' | 'stop' | undefined;
    const time = old ? Number(old[1]) * 1000 : numberIn(line, /"time_ms": *([\d.]+)/);
    if (!key || typeof time !== 'number') return;
    const { first = time, last = time } = state[key] ?? {};
    if (key === 'start' && state.stop && time <= first) state.startedAgain = true;
    state[key] = { first: Math.min(first, time), last: Math.max(last, time) };
    if (key === 'start' || /["']status["']: *["']success["']|"success": *true/i.test(line)) return;
    state.failure = /"status": *"aborted"/i.test(line)
      ? 'has the status "aborted"'
      : 'does not have the status "success"';
  },
  result({ start, stop, failure, startedAgain }: State): Outcome | undefined {
    if (!start && !stop) return undefined;
    if (!start || !stop) return unfinished(`there is no ${start ? 'run_stop' : 'run_start'} record`);
    const apart = Math.max(start.last - start.first, stop.last - stop.first);
    if (startedAgain || apart > RANKS_AGREE_WITHIN_MS || start.last > stop.first) return SEVERAL_RUNS;
    if (failure) return { problem: `the run did not succeed: run_stop ${failure}` };
    return { values: { time_to_train: Math.round(stop.first - start.first) / 1000 } };
  },
};
