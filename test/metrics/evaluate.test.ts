import { describe, expect, it } from 'vitest';
import { readFileMetrics } from '../../lib/metrics/file.ts';
import { PARSER_NAMES } from '../../lib/metrics/parsers.ts';
import { parser, pattern, read, replicaNamed, stateOf } from './read.ts';

const score = (more) => pattern('score (\\S+)', more);
const file = (path, more) => ({ type: 'file', name: 'x', file: './out/r.json', path, unit: '', per: 'job', ...more });
const written = (spec, name, text) => readFileMetrics([spec], replicaNamed(name), 'out/r.json', text);
const readFile = (spec, text) => read(spec, '', { files: [written(spec, 'worker-0', text)] });

describe('replicas', () => {
  const logs = { 'launcher-0': '', 'worker-0': 'score 1', 'worker-1': 'score 3', 'service-llm': 'score 100' };

  it('takes the first that prints, or combines them', () => {
    expect(read(score(), logs).values).toEqual({ x: 1 });
    const combined = ['sum', 'mean', 'min', 'max'].map((across) => read(score({ across }), logs).values.x);
    expect(combined).toEqual([4, 2, 1, 3]);
  });

  it('reads a service only when asked to', () => {
    expect(read(score({ role: 'service' }), logs).values).toEqual({ x: 100 });
    expect(read(score(), { 'worker-0': '', 'service-llm': 'score 100' }).problem).toContain('no log line matches');
  });

  it('does not count a sum once more for each replica', () => {
    expect(read(score({ per: 'replica', across: 'sum' }), logs).metrics.x.per).toBeUndefined();
    expect(read(score({ per: 'replica', across: 'mean' }), logs).metrics.x.per).toBe('replica');
  });

  it("does not pass off one rank's value in a launcher's log as the sum of all", () => {
    const ranks = { 'launcher-0': 'score 5\nscore 5', 'worker-0': '', 'worker-1': '' };
    expect(read(score({ per: 'gpu', across: 'sum' }), ranks).problem).toContain('would not cover the job');
    expect(read(score({ per: 'gpu', across: 'mean' }), ranks).metrics.x).toMatchObject({ value: 5, per: 'gpu' });
  });

  it('needs no value from an evaluator or a parameter server', () => {
    const roles = { 'chief-0': 'score 1', 'worker-0': 'score 2', 'ps-0': '', 'evaluator-0': '' };
    expect(read(score({ across: 'sum' }), roles).values).toEqual({ x: 3 });
  });

  it('refuses a job that succeeded before all had printed (field failure 24)', () => {
    expect(read(score({ across: 'sum' }), { 'master-0': 'score 1', 'worker-0': '' }).problem).toContain(
      'worker-0 gave no value',
    );
    expect(read(parser('horovod'), 'Iter #0: 199.4 img/sec per GPU').problem).toContain('incomplete');
  });

  it('trusts no log metric after a gap, and still trusts files', () => {
    const specs = [score(), file(undefined, { name: 'y' })];
    const replica = replicaNamed('worker-0');
    const { values, problem } = read(
      specs,
      {},
      {
        logs: [{ replica, saved: stateOf(specs, 'worker-0', 'score 1'), gap: 'rotated away' }],
        files: [readFileMetrics(specs, replica, 'out/r.json', '7')],
      },
    );
    expect(values).toEqual({ y: 7 });
    expect(problem).toBe("x: not trusted, because part of worker-0's log is lost (rotated away)");
  });
});

describe('EFA (field failure 22)', () => {
  const given = (...lines) =>
    read(
      score(),
      { 'worker-0': 'score 1', 'worker-1': lines.map((line) => `h:1:1 [0] NCCL INFO ${line}\n`) },
      { needsEfa: true },
    );

  it('refuses sockets on any replica, whatever the metric', () => {
    expect(given('Using network Socket')).toMatchObject({
      values: {},
      problem: expect.stringContaining('sockets in worker-1'),
    });
    expect(given('NET/OFI Selected Provider is tcp', 'Using network AWS Libfabric').problem).toContain('FI_PROVIDER');
    expect(given('NET/OFI Selected provider is efa', 'Using network Socket').problem).toContain('sockets');
  });

  it('wants proof from a job that used NCCL, and none from one that did not', () => {
    expect(given('NCCL version 2.27.5+cuda12.9').problem).toContain('no log shows');
    expect(given('NCCL version 2.27.5+cuda12.9', 'Using network Libfabric').values).toEqual({ x: 1 });
    expect(given().values).toEqual({ x: 1 });
  });

  it('allows sockets to a trial without EFA', () => {
    expect(read(score(), 'NCCL INFO Using network Socket\nscore 1').values).toEqual({ x: 1 });
  });
});

describe('files', () => {
  const json = '\ufeff{"a": {"b": [1, {"c": 2.5}], "99.0": "1,234.5"}, "loss": NaN, "note": "NaN", "no": null}\r\n';

  it.each([
    ['a.b[1].c', 2.5],
    ['a.b.0', 1],
    ['$.a.b[-1].c', 2.5],
    ['a.99.0', 1234.5],
  ])('%s', (path, value) => {
    expect(readFile(file(path), json).values).toEqual({ x: value });
  });

  it.each([
    ['loss', json, 'not finite'],
    ['no', json, 'is null'],
    ['a.b', json, 'a list'],
    ['a.b.length', json, 'has no'],
    ['constructor', json, 'has no'],
    ['a', '{"a": 1', 'not one whole JSON'],
    ['a', '\n', 'is empty'],
    [undefined, json, '`path`'],
    [undefined, '1\n2', 'several lines'],
  ])('%s of %s is refused', (path, text, why) => {
    expect(readFile(file(path), text).problem).toContain(why);
  });

  it('names a missing file, and adds up those of the replicas', () => {
    const spec = file('n', { across: 'sum' });
    expect(read(spec, '').problem).toContain('no replica wrote ./out/r.json');
    const files = [written(spec, 'worker-1', '{"n": 2}'), written(spec, 'worker-0', '{"n": 1}')];
    expect(read(spec, { 'worker-0': '', 'worker-1': '' }, { files }).values).toEqual({ x: 3 });
  });
});

it('measures tasks from the first start to the last end', () => {
  const tasks = [1, 2, 3, 4, 5].map((n) => ({ createdAt: 0, startedAt: n * 1000, endedAt: n * 1000 + 6000 }));
  expect(read([], '', { tasks }).values).toEqual({
    tasks_per_sec: 0.5,
    start_latency_p50: 3,
    start_latency_p90: 4.6,
    start_latency_p99: 4.96,
  });
  expect(read([], '', { tasks: [{ createdAt: 0, startedAt: 0, endedAt: 0 }] }).problem).toContain('no rate');
  expect(read([], '', { tasks: [{ createdAt: 0, startedAt: 1000, endedAt: 2000 }] }).problem).toContain('no rate');
  expect(read([], '', { tasks: [{ createdAt: 0, startedAt: 1000, endedAt: 1250 }] }).values.tasks_per_sec).toBe(4);
});

it('notes the GPU and the driver that nvidia-smi prints', () => {
  const log =
    '| NVIDIA-SMI 580.65.06   Driver Version: 580.65.06   CUDA Version: 13.0 |\n|   0  NVIDIA H100 80GB HBM3    On  |';
  expect(read([], log).environment).toEqual({ driver: '580.65.06', gpu: 'NVIDIA H100 80GB HBM3' });
});

it('keeps no log text in what it saves or says', () => {
  const specs = [score(), ...PARSER_NAMES.map((name) => parser(name))];
  const starts = [
    'score',
    'GPU 0: NVIDIA',
    'NCCL INFO Using network',
    'total images/sec:',
    'step: 1 tps:',
    'Successful requests:',
    '{"fio version":',
    "{'train_runtime':",
    '# size count type algbw busbw',
  ];
  const log = starts.map((start) => `[hunter2]: ${start} hunter2\n`).join('');
  const everything = [
    stateOf(specs, 'worker-0', log),
    read(specs, log),
    written(file('a'), 'worker-0', '{"a": "hunter2"}'),
    written(file('a'), 'worker-0', '{hunter2'),
  ];
  expect(JSON.stringify(everything)).not.toContain('hunter2');
});
