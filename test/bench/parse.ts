// Parsing a large log, against a line-by-line Python regex loop. Each side runs in its own process.
// PARSE_MB sets the log's size.
import { execFileSync } from 'node:child_process';
import { closeSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CLI, inScratchFolder } from './timing.ts';

const PYTHON = `
import re, statistics, sys
search = re.compile(sys.argv[2]).search
values = []
with open(sys.argv[1], errors='replace') as log:
    for line in log:
        match = search(line)
        if match:
            values.append(float(match.group(1).replace(',', '')))
print(statistics.median(values[int(sys.argv[3]):]))
`;

/** Runs the rest of its arguments, and prints their output, processor time and peak memory. */
const MEASURE = `
import json, resource, subprocess, sys
output = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([json.loads(output), used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10)]))
`;

const CHATTER = [
  (n) =>
    `[rank${n % 8}]: 2026-04-15 11:19:02,${n % 1000} - dataloader - INFO - fetched shard ${n} of train-${n % 977}.tar in 0.${n % 89} s`,
  (n) =>
    `worker-${n % 4}:${n % 9973}:88 [${n % 8}] NCCL INFO AllReduce: opCount ${n.toString(16)} sendbuff 0x7f9c0c000f60 count 4194304 datatype 7 op 0`,
  (n) =>
    `[2026-04-15 11:19:02] [INFO] [logging.py:96:log_dist] [Rank 0] step=${n}, skipped=0, lr=[0.0001], mom=[(0.9, 0.95)]`,
  (n) => `W0415 11:19:02.${n % 1000} allocator.cc:${n % 400}] reserved ${n % 81920} MiB on device ${n % 8}`,
];

const speed = (step) => 9000 + ((step * 7919) % 2003) / 10;
const megatron = (step) =>
  ` [2026-04-15 11:19:02] iteration ${step}/ 9000000 | consumed samples: ${step * 80} | elapsed time per iteration (ms): ${speed(step)} | throughput per GPU (TFLOP/s/GPU): 75.3 | learning rate: 1.0E-04 | lm loss: 4.659249E+00 |`;
const custom = (step) => `[rank0]: step ${step} loss 2.${step % 997} tok/s: ${speed(step)} lr 1.0e-04 grad_norm 0.488`;

const MEGATRON = {
  line: megatron,
  args: ['--parser', 'megatron'],
  metric: 'step_time',
  regex: 'iteration \\(ms\\): (\\S+)',
  skip: 1,
};
const PATTERN = {
  line: custom,
  args: ['--pattern', 'tok/s: (\\S+)'],
  metric: 'value',
  regex: 'tok/s: (\\S+)',
  skip: 0,
};
const CASES = [
  { name: 'megatron, 1 line in 20', every: 20, ...MEGATRON },
  { name: 'a pattern, 1 line in 20', every: 20, ...PATTERN },
  { name: 'megatron, every line', every: 1, ...MEGATRON },
  { name: 'a pattern, every line', every: 1, ...PATTERN },
];

function writeLog(path, bytes, { line, every }) {
  const file = openSync(path, 'w');
  for (let written = 0, n = 0; written < bytes; ) {
    const lines = Array.from({ length: 10_000 }, () => (++n % every === 0 ? line(n / every) : CHATTER[n % 4](n)));
    written += writeSync(file, `${lines.join('\n')}\n`);
  }
  closeSync(file);
}

export async function measure() {
  const megabytes = Number(process.env.PARSE_MB ?? 1000);
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  const timed = (...command) => JSON.parse(execFileSync(python, ['-c', MEASURE, ...command], { encoding: 'utf8' }));
  return inScratchFolder((folder) => {
    const [log, script] = [join(folder, 'big.log'), join(folder, 'loop.py')];
    writeFileSync(script, PYTHON);
    return CASES.map((entry) => {
      writeLog(log, megabytes * 1e6, entry);
      const [metrics, seconds, memory] = timed(process.execPath, CLI, 'metrics', log, '--json', ...entry.args);
      const [median, theirSeconds, theirMemory] = timed(python, script, log, entry.regex, String(entry.skip));
      const { value } = metrics[entry.metric];
      if (value !== median) throw new Error(`${entry.name}: we read ${value}, and Python read ${median}`);
      return {
        what: `parsing ${megabytes} MB: ${entry.name}`,
        ours: `${seconds.toFixed(2)} s of CPU, ${memory.toFixed(0)} MB`,
        against: `Python loop: ${theirSeconds.toFixed(2)} s of CPU, ${theirMemory.toFixed(0)} MB`,
        ratio: Number((theirSeconds / seconds).toFixed(2)),
      };
    });
  });
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) console.table(await measure());
