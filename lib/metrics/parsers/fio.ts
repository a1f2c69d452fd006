import { max, min, sum } from 'd3-array';
import { type Outcome, type Parser, SEVERAL_RUNS, unfinished, type Values } from './parser.ts';

/** One direction of one job, or of one group under group_reporting. */
interface Flow {
  direction: 'read' | 'write';
  group: number;
  bytesPerSec: number;
  iops: number;
  runtime: number;
}

interface Report {
  count: number;
  group: number;
  flows: Flow[];
  error?: number;
}

interface State {
  json: Report;
  text: Report;
  /** Braces that are open in the JSON. It is followed token by token, so that prefixes on its lines do no harm. */
  depth: number;
  inFlow: boolean;
}

const TOKEN = /"((?:[^"\\]|\\.)*)"(?:\s*:\s*(\{|-?[\d.]+|"All clients"))?|[{}]/g;
const JSON_FIELDS = new Map<string, 'bytesPerSec' | 'iops' | 'runtime'>([
  ['bw_bytes', 'bytesPerSec'],
  ['iops', 'iops'],
  ['runtime', 'runtime'],
]);
const TEXT_JOB = /\(groupid=(\d+), jobs=\d+\): err= *(-?\d+)/;
/** Version 3 prints `IOPS=85.1k, BW=333MiB/s (349MB/s)(9978MiB/30002msec)`; version 2, `bw=340KB/s, iops=2,085, runt=3msec`. */
const TEXT_FLOW =
  /\b(read|write) ?: (?=.*?iops=(\d[\d,.]*?)([kM]?) ?,\s)(?=.*?bw=(\d[\d,.]*) ?([KMGT]?)(i?)(B|bit)\/s).*?(\d+)msec/i;
const MAX_FLOWS = 20_000;

export const fio: Parser<State> = {
  name: 'fio',
  looksFor: "fio's report, as JSON or as text",
  metrics: {
    read_bytes_per_sec: { unit: 'B/s', better: 'higher', per: 'replica', optional: true },
    write_bytes_per_sec: { unit: 'B/s', better: 'higher', per: 'replica', optional: true },
    read_iops: { unit: 'IOPS', better: 'higher', per: 'replica', optional: true },
    write_iops: { unit: 'IOPS', better: 'higher', per: 'replica', optional: true },
  },
  options: {
    across: { allowed: 'sum, mean, min or max', accepts: (value) => /^(?:sum|mean|min|max)$/.test(String(value)) },
  },
  needles: ['"fio version"', '(groupid=', 'Run status group 0'],
  start: () => ({
    json: { count: 0, group: 0, flows: [] },
    text: { count: 0, group: -1, flows: [] },
    depth: 0,
    inFlow: false,
  }),
  wantsEveryLine: ({ depth, text }) => depth > 0 || (text.group >= 0 && text.count === 0),
  read(state: State, line: string): void {
    const start = line.indexOf('"fio version"');
    if (start >= 0) {
      state.json.count++;
      state.depth = 1;
    }
    if (state.depth > 0) readJson(state, line.slice(Math.max(0, start)));
    else readText(state.text, line);
  },
  result({ json, text, depth }: State): Outcome | undefined {
    const { count, flows, error } = json.count > 0 ? json : text;
    if (count === 0 && text.group < 0) return undefined;
    if (error) return { problem: `a job ended with error ${error}` };
    if (count > 1) return { problem: `${SEVERAL_RUNS.problem}. Leave out --status-interval, which repeats the report` };
    if (depth > 0 || count === 0) return unfinished('the report is cut off');
    if (flows.length >= MAX_FLOWS) return { problem: 'the report has too many jobs. Use group_reporting' };
    const values: Values = {};
    for (const direction of ['read', 'write']) {
      const active = flows.filter((flow) => flow.direction === direction && flow.bytesPerSec + flow.iops > 0);
      if (new Set(active.map((flow) => flow.group)).size > 1) return SEVERAL_RUNS;
      if (active.length === 0) continue;
      values[`${direction}_bytes_per_sec`] = together(active, 'bytesPerSec');
      values[`${direction}_iops`] = together(active, 'iops');
    }
    if (Object.keys(values).length > 0) return { values };
    return { problem: 'the report shows no reads or writes. If unified_rw_reporting merges them, set it to both' };
  },
};

/** Rates add up only while jobs run side by side. Where some end early, this is all the work over the longest time. */
function together(flows: Flow[], rate: 'bytesPerSec' | 'iops'): number {
  const longest = max(flows, (flow) => flow.runtime) ?? 0;
  const sideBySide = (min(flows, (flow) => flow.runtime) ?? 0) >= longest * 0.99;
  return sum(flows, (flow) => flow[rate] * (sideBySide ? 1 : flow.runtime / longest));
}

function addFlow({ flows, group }: Report, direction: Flow['direction'], rates?: Partial<Flow>): void {
  if (flows.length < MAX_FLOWS) flows.push({ direction, group, bytesPerSec: 0, iops: 0, runtime: 0, ...rates });
}

function readJson(state: State, line: string): void {
  const report = state.json;
  for (const [token, key = '', value] of line.matchAll(TOKEN)) {
    if (token === '}' && --state.depth === 0) return;
    if (token === '{' || value === '{') state.depth++;
    if (value === '{' && state.depth === 3) {
      state.inFlow = key === 'read' || key === 'write';
      if (key === 'read' || key === 'write') addFlow(report, key);
    }
    // In client mode, the last entry is the total of those before it.
    if (key === 'jobname' && value === '"All clients"') report.flows = [];
    const number = Number(value);
    if (Number.isNaN(number)) continue;
    if (key === 'groupid') report.group = number;
    if (key === 'error' && number) report.error = number;
    const flow = state.inFlow && state.depth === 3 ? report.flows.at(-1) : undefined;
    const field = JSON_FIELDS.get(key);
    if (flow && field) flow[field] = number;
    // Before 3.0 there is only `bw`, in KiB/s.
    if (flow && key === 'bw') flow.bytesPerSec ||= number * 1024;
  }
}

function readText(report: Report, line: string): void {
  if (line.includes('Run status group 0')) report.count++;
  const job = TEXT_JOB.exec(line);
  if (job) {
    if (line.includes('All clients: ')) report.flows = [];
    report.group = Number(job[1]);
    report.error ||= Number(job[2]);
  }
  const [found, direction, iops, iopsPrefix = '', bandwidth, prefix = '', binary, unit, runtime] =
    TEXT_FLOW.exec(line) ?? [];
  if (!found) return;
  const power = (letter: string): number => (letter ? 'KMGT'.indexOf(letter.toUpperCase()) + 1 : 0);
  // Version 2 writes KB for 1,024 bytes.
  const base = binary || line.includes('runt=') ? 1024 : 1000;
  addFlow(report, direction === 'read' ? 'read' : 'write', {
    bytesPerSec: (Number(bandwidth?.replaceAll(',', '')) * base ** power(prefix)) / (unit === 'B' ? 1 : 8),
    iops: Number(iops?.replaceAll(',', '')) * 1000 ** power(iopsPrefix),
    runtime: Number(runtime),
  });
}
