import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS } from './parser.ts';

interface State {
  /** How many processes print a total into this log, if its header tells. */
  printers?: number;
  totals: number;
  last: number | null;
  lowest: number;
  highest: number;
}

/** The ranks of one run divide the same work by their own clocks, so their totals agree closely. */
const RANKS_AGREE_WITHIN = 0.02;

export const tfCnn: Parser<State> = {
  name: 'tf-cnn',
  looksFor: 'the line "total images/sec"',
  metrics: { images_per_sec: { unit: 'images/s', better: 'higher' } },
  needles: ['total images/sec:', 'Devices: '],
  start: () => ({ totals: 0, last: null, lowest: Number.MAX_VALUE, highest: 0 }),
  read(state: State, line: string): void {
    const devices = /Devices: +\[(u?'.*')\]/.exec(line)?.[1];
    if (devices && !devices.includes('/job:')) state.printers = devices.match(/horovod\//g)?.length ?? 1;
    // Each rank's total already counts the images of all ranks, so they are never added up.
    const total = numberIn(line, /total images\/sec: *(\S+)/);
    if (total === undefined) return;
    state.last = state.totals++ > 0 && state.last === null ? null : total;
    if (total === null) return;
    state.lowest = Math.min(state.lowest, total);
    state.highest = Math.max(state.highest, total);
  },
  result({ printers = Infinity, totals, last, lowest, highest }: State): Outcome | undefined {
    if (totals === 0) return undefined;
    if (totals > printers || highest > lowest * (1 + RANKS_AGREE_WITHIN)) return SEVERAL_RUNS;
    return { values: { images_per_sec: last } };
  },
};
