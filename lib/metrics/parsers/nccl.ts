import { numberIn } from '../number.ts';
import { type Outcome, type Parser, SEVERAL_RUNS, unfinished } from './parser.ts';

/** Where the header puts things. The columns have changed several times, and some depend on options. */
interface Layout {
  /** Among the cells that follow the labels. The first `busbw` is the out-of-place one, and `time` is two before it. */
  busbw: number;
  wrong: number[];
  cells: number;
}

interface State {
  tables: number;
  layout?: Layout;
  /** A row whose cells have not all arrived: NCCL's own logging often lands in the middle of one. */
  row?: { size: number; cells: (number | null)[] };
  /** By message size. Several data types or cycles give a size several rows, which are summed here. */
  sizes: Record<string, { rows: number; time: number; busbw: number }>;
  peak?: number | null;
  averages: (number | null)[];
  wrong: boolean;
}

const HEADER = /# +size +count +type +(.*busbw.*)/;
const ROW = /(?<![\d.])(\d+)\s+\d+\s+(?:float|double|half|bfloat16|u?int\d*|char|fp?8\w*)\s+(?:[a-z]+\s+)?(.*)/;
const CELL = /^(?:[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf)|N\/A)$/;
const REST_OF_ROW = /(?:^|[\s:])(\d[\d.e+]*\s+\d+\.\d+\s+\d+\.\d+\s.*)/;
const MAX_POINTS = 200;

export const nccl: Parser<State> = {
  name: 'nccl',
  looksFor: 'the table that nccl-tests prints',
  metrics: {
    busbw_avg: { unit: 'GB/s', better: 'higher', per: 'gpu' },
    busbw_peak: { unit: 'GB/s', better: 'higher', per: 'gpu' },
  },
  needles: [' algbw ', 'Avg bus bandwidth'],
  start: () => ({ tables: 0, sizes: {}, averages: [], wrong: false }),
  wantsEveryLine: (state) => state.tables === 1 && state.averages.length === 0,
  read(state: State, line: string): void {
    const logged = line.indexOf(' NCCL ');
    // Such a line matters only if it broke into a row, whose cells are padded.
    if (logged >= 0 && !line.includes('  ')) return;
    const header = HEADER.exec(line)?.[1];
    const average = numberIn(line, /Avg bus bandwidth *: *(\S+)/);
    if (header) {
      state.tables++;
      state.layout = toLayout(header);
    } else if (average !== undefined) {
      state.averages = [average, ...state.averages.slice(0, 1)];
    } else if (/Out of bounds values *: *[1-9]/.test(line)) {
      state.wrong = true;
    } else if (state.layout) {
      readRow(state, state.layout, logged < 0 ? line : line.slice(0, logged));
    }
  },
  result({ tables, sizes, peak, averages, wrong }: State): Outcome | undefined {
    if (tables === 0 && averages.length === 0) return undefined;
    if (tables > 1 || averages.length > 1) return SEVERAL_RUNS;
    if (wrong) return { problem: 'the test found wrong values in what the GPUs exchanged' };
    if (averages.length === 0) return unfinished('there is no "Avg bus bandwidth" line');
    if (peak === undefined) return unfinished('the table has no header or no rows');
    const curve = Object.entries(sizes)
      .map(([size, { rows, time, busbw }]) => ({ size: Number(size), time: time / rows, busbw: busbw / rows }))
      .sort((a, b) => a.size - b.size);
    const stride = Math.ceil(curve.length / MAX_POINTS);
    const points = curve.filter((_, index) => (curve.length - 1 - index) % stride === 0);
    return { values: { busbw_avg: averages[0], busbw_peak: peak }, points: { busbw_peak: points } };
  },
};

function toLayout(header: string): Layout {
  const names = header.trim().split(/\s+/);
  const cells = names.filter((name) => name !== 'redop' && name !== 'timestamp');
  return {
    busbw: cells.indexOf('busbw'),
    // The older `error` column is a rounding distance, and is no fault when above zero.
    wrong: cells.flatMap((name, index) => (name === '#wrong' ? [index] : [])),
    cells: cells.length,
  };
}

function readRow(state: State, layout: Layout, line: string): void {
  const start = ROW.exec(line);
  if (start) state.row = { size: Number(start[1]), cells: [] };
  const { row } = state;
  const text = start ? start[2] : row && REST_OF_ROW.exec(line)?.[1];
  if (!row || text === undefined) return;
  for (const cell of text.trim().split(/\s+/)) {
    const whole = CELL.test(cell);
    // A host's name that is printed straight after a cell hides its value.
    if (whole || /^(?:-?\d|N\/A)/.test(cell)) row.cells.push(Number.isFinite(Number(cell)) ? Number(cell) : null);
    if (!whole) break;
  }
  if (layout.wrong.some((index) => row.cells[index])) state.wrong = true;
  if (row.cells.length >= layout.cells) state.row = undefined;

  const busbw = row.cells[layout.busbw];
  const time = row.cells[layout.busbw - 2];
  if (busbw === undefined || row.size === 0) return;
  state.peak = busbw === null || state.peak === null ? null : Math.max(state.peak ?? 0, busbw);
  const sums = state.sizes[row.size] ?? { rows: 0, time: 0, busbw: 0 };
  state.sizes[row.size] = { rows: sums.rows + 1, time: sums.time + (time ?? 0), busbw: sums.busbw + (busbw ?? 0) };
  // The rest of the row is still checked for wrong values, and is not counted again.
  row.size = 0;
}
