import { describe, expect, it } from 'vitest';
import { checkParserOptions, PARSERS } from '../../lib/metrics/parsers.ts';
import { parser, read } from './read.ts';

describe.each(PARSERS)('$name', ({ name, metrics }) => {
  it('gives each metric a unit and a direction', () => {
    for (const kind of Object.values(metrics)) {
      expect(kind).toMatchObject({ unit: expect.any(String), better: expect.stringMatching(/^(higher|lower)$/) });
    }
  });

  it('says what it looked for in a log that lacks it', () => {
    expect(read(parser(name), 'hello\nsteps: 5\n')).toMatchObject({
      values: {},
      problem: expect.stringContaining('no log holds'),
    });
  });
});

describe('nccl', () => {
  const HEADER = '#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong';
  const FOOTER = '# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 30.5';
  const table = (...lines) => read(parser('nccl'), [...lines, FOOTER].join('\n'));

  it.each([
    [
      'without redop or root',
      '#  size  count  type  time  algbw  busbw  error  time  algbw  busbw  error',
      '  1024  256  float  12.5  20.0  35.0  2e-07  12.0  21.0  34.0  2e-07',
    ],
    [
      'with a blank redop',
      '#  size  count  type  redop  time  algbw  busbw  error  time  algbw  busbw  error',
      '  1024  256  float         12.5  20.0  35.0  0e+00  12.0  21.0  34.0  0e+00',
    ],
    ['with a root of 0', HEADER, '  1024  256  bfloat16  none  0  12.5  20.0  35.0  0  12.0  21.0  34.0  N/A'],
    [
      'with timestamps',
      `${HEADER}  timestamp`,
      '  1024  256  f8e4m3  sum  -1  12.5  20.0  35.0  0  12.0  21.0  34.0  0  2026-01-02 03:04:05',
    ],
    [
      'with columns for each iteration',
      '#  size  count  type  redop  root  cputime  algbw  busbw  #wrong  i_min  i_max  i_p99  i_cv%  cputime  algbw  busbw  #wrong  i_min  i_max  i_p99  i_cv%',
      '  1024  256  float  sum  -1  12.5  20.0  35.0  0  11.0  99.0  98.0  4.0  12.0  21.0  34.0  0  11.0  99.0  98.0  4.0',
    ],
    [
      'broken by its own logging',
      HEADER,
      '  1024  256  float  sum  -1node-7:21:21 [0] NCCL INFO Launch mode Parallel\nnode-8:2:2 [0] NCCL INFO Connected\n    12.5  20.0  35.0  0  12.0  21.0  34.0  0',
    ],
    [
      'broken by a host whose name has digits',
      HEADER,
      '  1024  256  float  sum  -1  12.5  20.0  35.0  07841b93df7f1:1:5 [2] NCCL INFO x\n    12.0  21.0  34.0  0',
    ],
  ])('reads a table %s', (_, header, row) => {
    const { values, metrics } = table(header, row);
    expect(values).toEqual({ busbw_avg: 30.5, busbw_peak: 35 });
    expect(metrics.busbw_peak.points).toEqual([{ size: 1024, time: 12.5, busbw: 35 }]);
  });

  it('refuses wrong values, in a row or in the footer', () => {
    const row = (wrong) => `  1024  256  float  sum  -1  12.5  20.0  35.0  0  12.0  21.0  34.0  ${wrong}`;
    expect(table(HEADER, row('1e+03')).problem).toContain('wrong values');
    expect(table(HEADER, row(0), '# Out of bounds values : 2 FAILED').problem).toContain('wrong values');
    expect(read(parser('nccl'), `${HEADER}\n${row(0)}`).problem).toContain('incomplete');
  });
});

describe('per-step formats', () => {
  const titan = (rank, step, tps) =>
    `[rank${rank}]:step: ${step}  loss: 7.1  memory: 9GiB(5%)  tps: ${tps}  mfu: 20.00%\n`;
  const iteration = (step, time) => ` iteration  ${step}/  9 | elapsed time per iteration ${time} | TFLOPs: 100.5 |\n`;

  it('leave out the first step of every rank, and allow a rank to be late', () => {
    const lines = [
      [0, 1, 5],
      [1, 1, 5],
      [0, 2, 100],
      [1, 3, 102],
      [1, 2, 101],
      [0, 3, 103],
    ];
    expect(
      read(
        parser('torchtitan'),
        lines.map((line) => titan(...line)),
      ).values,
    ).toEqual({ tokens_per_sec_per_device: 101.5, mfu: 20 });
  });

  it("read the older wps, and not validation's speed", () => {
    const log =
      'step: 1  wps: 10\nstep: 10  wps: 6,000\nvalidate step: 10  loss: 2  tps: 90,000\nevaluation:  step: 10  tps: 80,000\n';
    expect(read(parser('torchtitan'), log).values).toEqual({ tokens_per_sec_per_device: 6000 });
  });

  it('take the last rank when it is the one that prints, and convert seconds', () => {
    const logs = { 'master-0': 'training ...\n', 'worker-0': iteration(1, '(s): 9.0') + iteration(2, '(s): 1.5') };
    expect(read(parser('megatron'), logs).values).toEqual({ step_time: 1500, tflops_per_gpu: 100.5 });
  });

  it("read a step's own figures, not the running means beside them", () => {
    const line = (step) => iteration(step, '(ms): 654.5/735.1 | throughput per GPU (TFLOP/s/GPU): 1290.3/1162.8 ');
    expect(read(parser('megatron'), [line(1), line(2)]).values).toEqual({ step_time: 654.5, tflops_per_gpu: 1290.3 });
  });

  it('see a second run behind a prefix that holds the time', () => {
    const lines = [1, 2, 3, 1, 2, 3].map((step, at) => `[INFO 2026-01-02 10:15:0${at}]${iteration(step, '(ms): 5.0')}`);
    expect(read(parser('megatron'), lines).problem).toContain('several runs');
  });

  it('read through colours that have lost their escape byte', () => {
    const line = (step) => `[31mstep: ${step}  [34mtps: 6,785  [35mmfu: 39.73%[39m\n`;
    expect(read(parser('torchtitan'), [line(1), line(2)]).values).toEqual({
      tokens_per_sec_per_device: 6785,
      mfu: 39.73,
    });
  });

  it('refuse one step, a value that is not finite, and a restart from a checkpoint', () => {
    const steps = (...numbers) => numbers.map((step) => iteration(step, '(ms): 5.0'));
    expect(read(parser('megatron'), steps(1)).problem).toContain('only one step');
    expect(read(parser('megatron'), [...steps(1, 2), iteration(3, '(ms): nan')]).problem).toContain('not a finite');
    expect(read(parser('megatron'), steps(1, 2, 3, 4, 3, 4, 5)).problem).toContain('several runs');
  });
});

describe('tf-cnn', () => {
  it('never adds up replicas', () => {
    const logs = { 'worker-0': 'total images/sec: 800.5', 'worker-1': 'total images/sec: 799.0', 'ps-0': '' };
    expect(read(parser('tf-cnn'), logs).values).toEqual({ images_per_sec: 800.5 });
  });

  it('refuses totals that cannot be of one run', () => {
    expect(read(parser('tf-cnn'), 'total images/sec: 800\ntotal images/sec: 400').problem).toContain('several runs');
  });
});

describe('mlperf', () => {
  const event = (key, time, status) => `:::MLLOG ${JSON.stringify({ time_ms: time, key, metadata: { status } })}\n`;

  it('reads v0.6, and events that every rank logs', () => {
    const old =
      ':::MLL 1558631916.589 run_start: {"value": null}\n:::MLL 1558631976.839 run_stop: {"metadata": {"status": "success"}}';
    expect(read(parser('mlperf'), old).values).toEqual({ time_to_train: 60.25 });
    const quoted = old.replace('"status": "success"', "'status': 'success'");
    expect(read(parser('mlperf'), quoted).values).toEqual({ time_to_train: 60.25 });
    const ranks = [
      event('run_start', 1000),
      event('run_start', 1004),
      event('run_stop', 61_000, 'success'),
      event('run_stop', 61_002, 'success'),
    ];
    expect(read(parser('mlperf'), ranks).values).toEqual({ time_to_train: 60 });
  });

  it('refuses a run that has no end, or no success', () => {
    expect(read(parser('mlperf'), event('run_start', 1)).problem).toContain('no run_stop');
    expect(read(parser('mlperf'), [event('run_start', 1), event('run_stop', 9)]).problem).toContain('did not succeed');
  });
});

describe('hf-trainer', () => {
  const LAST = "{'train_runtime': 40.0, 'train_samples_per_second': 8.0, 'train_steps_per_second': 0.5}\n";

  it("does not take a step's own train_runtime for the end of a run", () => {
    const step = (time) =>
      `{'loss': 2.5, 'num_input_tokens_seen': 9, 'train_runtime': ${time}, 'train_tokens_per_second': 7.5}\n`;
    expect(read(parser('hf-trainer'), [step(10), step(20), LAST]).values).toEqual({
      runtime: 40,
      samples_per_sec: 8,
      steps_per_sec: 0.5,
    });
    expect(read(parser('hf-trainer'), [step(10), step(20)]).problem).toContain('no log holds');
    expect(read(parser('hf-trainer'), [LAST, step(10)]).problem).toContain('several runs');
  });

  it.each([
    '  Continuing training from global step 500',
    '  Resuming training from checkpoint with epoch 0 and global step 500',
  ])('refuses the inflated rates after "%s"', (line) =>
    expect(read(parser('hf-trainer'), `${line}\n${LAST}`).problem).toContain('resumed from a checkpoint'),
  );

  it('refuses a version whose samples are steps', () => {
    const log = "{'train_runtime': 40.0, 'train_samples_per_second': 0.5, 'epoch': 1.0}";
    expect(read(parser('hf-trainer'), log).problem).toContain('counts steps');
  });

  it("reads version 5's strings, and not the evaluation", () => {
    const log =
      "{'train_runtime': '1.755e+04', 'train_samples_per_second': '5.5', 'train_steps_per_second': '0.3', 'train_loss': '7.5'}\n{'eval_runtime': '3', 'eval_samples_per_second': '99'}";
    expect(read(parser('hf-trainer'), log).values).toEqual({
      samples_per_sec: 5.5,
      steps_per_sec: 0.3,
      runtime: 17550,
      loss: 7.5,
    });
  });

  it('reads a time of more than a day, and refuses a loss of nan', () => {
    const block = (loss) =>
      `***** train metrics *****\n train_loss = ${loss}\n train_runtime = 1 day, 2:00:01.50\n train_samples_per_second = 3.0\n train_steps_per_second = 0.1`;
    expect(read(parser('hf-trainer'), block(1)).values.runtime).toBe(93_601.5);
    expect(read(parser('hf-trainer'), block('nan')).problem).toContain('loss is not a finite');
  });
});

describe('vllm', () => {
  const table = (counts) => `${counts}\nRequest throughput (req/s):  3.5\nP99 TTFT (ms):  80\n${'='.repeat(50)}\n`;
  const twoFailed = table('Successful requests:  98\nFailed requests:  2');

  it('refuses failed requests beyond the share that is allowed, in any client', () => {
    expect(read(parser('vllm'), twoFailed).problem).toContain('2 of 100 requests failed');
    expect(read(parser('vllm', { maxFailed: '1.9%' }), twoFailed).values).toEqual({});
    expect(read(parser('vllm', { maxFailed: '2%' }), twoFailed).values).toEqual({
      requests_per_sec: 3.5,
      ttft_p99: 80,
    });
    expect(
      read(parser('vllm'), { 'worker-0': table('Successful requests: 9'), 'worker-1': twoFailed }).problem,
    ).toContain('worker-1');
  });

  it('works out the failures of a version that does not print them', () => {
    const log = table('Namespace(backend=1, num_prompts=100, seed=0)\nSuccessful requests:  60');
    expect(read(parser('vllm'), log).problem).toContain('40 of 100');
  });

  it('reads the plain lines of version 0.3', () => {
    const log = `Successful requests: 10
Request throughput: 2.50 requests/s
Input token throughput: 900.00 tokens/s
Output token throughput: 480.25 tokens/s
P99 TTFT: 81.00 ms
P99 TPOT: 12.50 ms`;
    expect(read(parser('vllm'), log).values).toEqual({
      requests_per_sec: 2.5,
      output_tokens_per_sec: 480.25,
      ttft_p99: 81,
      tpot_p99: 12.5,
    });
  });

  it('leaves out a time that had no tokens to measure', () => {
    const log = table('Successful requests: 9\nP99 TPOT (ms):  0.00');
    expect(read(parser('vllm'), log).values).toEqual({ requests_per_sec: 3.5, ttft_p99: 80 });
  });

  it.each([
    [
      'Throughput: 2.50 requests/s, 900.00 total tokens/s, 300.25 output tokens/s',
      { requests_per_sec: 2.5, output_tokens_per_sec: 300.25 },
    ],
    ['Throughput: 2.50 requests/s, 900.00 tokens/s', { requests_per_sec: 2.5 }],
    [
      'Avg latency: 1.5 seconds\nStd latency: 0.1 seconds\n50% percentile latency: 1.25 seconds\n90% percentile latency: 1.75 seconds\n99% percentile latency: 2.0 seconds',
      { latency_mean: 1.5, latency_p50: 1.25, latency_p99: 2 },
    ],
  ])('reads one offline benchmark: %s', (result, values) => {
    const log = `Namespace(num_prompts=100)\nAvg generation throughput: 7.0 tokens/s\n${result}\n`;
    expect(read(parser('vllm'), log).values).toEqual(values);
    expect(read(parser('vllm'), [log, log]).problem).toContain('several runs');
    expect(read(parser('vllm'), [log, twoFailed]).problem).toContain('several runs');
  });

  it('checks its options', () => {
    expect(checkParserOptions('vllm', { maxFailed: 0.01 })).toEqual([]);
    expect(checkParserOptions('vllm', { maxFailed: 1, other: 1 }).map(({ key }) => key)).toEqual([
      'maxFailed',
      'other',
    ]);
  });
});

describe('fio', () => {
  const job = (groupid, direction, bytes, runtime = 1000, more = {}) => ({
    ...{ jobname: 'a {', groupid, error: 0, 'job options': { runtime: '9' }, ...more },
    [direction]: { bw_bytes: bytes, bw: 1, iops: bytes / 100, runtime, clat_ns: { min: 1 } },
  });
  const report = (...jobs) => JSON.stringify({ 'fio version': 'fio-3.36', jobs });
  const fio = (log, options) => read(parser('fio', options), log);

  it('adds up jobs that ran side by side, and only for as long as they did', () => {
    expect(fio(report(job(0, 'read', 300), job(0, 'read', 200))).values).toEqual({
      read_bytes_per_sec: 500,
      read_iops: 5,
    });
    expect(fio(report(job(0, 'read', 400, 500), job(0, 'read', 200))).values.read_bytes_per_sec).toBe(400);
  });

  it('tells groups apart only by their direction', () => {
    expect(fio(report(job(0, 'write', 100), job(1, 'read', 200))).values).toMatchObject({
      write_iops: 1,
      read_iops: 2,
    });
    expect(fio(report(job(0, 'read', 100), job(1, 'read', 200))).problem).toContain('several runs');
  });

  it('refuses an error, and a report that is cut off', () => {
    expect(fio(report(job(0, 'read', 100, 1, { error: 28 }))).problem).toContain('error 28');
    expect(fio(report(job(0, 'read', 100, 1, { error: -5 }))).problem).toContain('error -5');
    expect(fio(report(job(0, 'read', 100)).slice(0, -2)).problem).toContain('cut off');
  });

  it.each([
    ['  read: IOPS=85.1k, BW=333MiB/s (349MB/s)(9978MiB/30002msec)', 333 * 2 ** 20, 85_100],
    ['  read : io=1024.0MB, bw=34567KB/s, iops=8641, runt= 30001msec', 34_567 * 1024, 8641],
    ['  read : io=978MiB, bw=100MiB/s, iops=25,023, runt= 10005msec', 100 * 2 ** 20, 25_023],
    ['  read : io=953MiB, bw=99,950KiB/s, iops=24,402, runt= 10003msec', 99_950 * 1024, 24_402],
    ['  read : io=966656 B, bw=8054 B/s, iops=1 , runt=120008msec', 8054, 1],
    ['  read : io=90GB, bw=4096.0MB/s, iops=1048.6K, runt= 22500msec', 2 ** 32, 1_048_600],
    ['  read: IOPS=199, BW=6394Kibit/s (6547kbit/s)(800KiB/1001msec)', 6394 * 128, 199],
    ['  read: IOPS=200, BW=822kB/s (803KiB/s)(823kB/1001msec)', 822_000, 200],
    ['  read: IOPS=0, BW=205MiB/s (215MB/s)(2048MiB/10001msec)', 205 * 2 ** 20, 0],
  ])('reads the text %s', (line, bytes, iops) => {
    const log = `a: (groupid=0, jobs=1): err= 0: pid=1\n${line}\nRun status group 0 (all jobs):\n   READ: bw=333MiB/s (349MB/s), run=1-1msec`;
    expect(fio(log).values).toEqual({ read_bytes_per_sec: bytes, read_iops: iops });
  });

  it('covers one replica, or the job when summed', () => {
    const logs = { 'worker-0': report(job(0, 'read', 100)), 'worker-1': report(job(0, 'read', 300)) };
    expect(fio(logs).metrics.read_iops).toEqual({ value: 1, unit: 'IOPS', better: 'higher', per: 'replica' });
    expect(fio(logs, { across: 'sum' }).metrics.read_iops).toEqual({ value: 4, unit: 'IOPS', better: 'higher' });
  });
});
