import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS, unfinished, type Values } from './parser.ts';

interface State {
  summaries: number;
  totals: number;
  /** Iterations have been printed that no total has followed yet. */
  running: boolean;
  values: Values;
}

export const horovod: Parser<State> = {
  name: 'horovod',
  looksFor: 'the line "Total img/sec on N GPU(s)"',
  metrics: {
    images_per_sec: { unit: 'images/s', better: 'higher' },
    images_per_sec_per_device: { unit: 'images/s', better: 'higher', per: 'gpu' },
  },
  needles: ['mg/sec '],
  start: () => ({ summaries: 0, totals: 0, running: false, values: {} }),
  read(state: State, line: string): void {
    if (/Iter #\d/.test(line)) {
      state.running = true;
      return;
    }
    const each = numberIn(line, /Img\/sec per \w+: *([^\s+]+)/);
    const total = numberIn(line, /Total img\/sec on \d+ \w+\(s\): *([^\s+]+)/);
    if (each !== undefined) {
      state.summaries++;
      state.values.images_per_sec_per_device = each;
    }
    if (total !== undefined) {
      state.totals++;
      state.running = false;
      state.values.images_per_sec = total;
    }
  },
  result({ summaries, totals, running, values }: State): Outcome | undefined {
    if (totals === 0) return running || summaries ? unfinished('there is no "Total img/sec" line') : undefined;
    return totals > 1 || summaries > 1 || running ? SEVERAL_RUNS : { values };
  },
};
