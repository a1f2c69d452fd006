import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { eksbench, folderWith } from '../cli/cli.ts';

const env = { PATH: [join(process.env.EKSBENCH_TOOLS ?? '', 'torch/bin'), process.env.PATH].join(delimiter) };

async function starter(name, files = {}) {
  const cwd = folderWith(files);
  expect((await eksbench(['init', name], { cwd })).code).toBe(0);
  return cwd;
}

it('the GitHub Actions example passes actionlint', async () => {
  const lint = spawnSync('actionlint', ['.github/workflows/benchmark.yml'], {
    cwd: await starter('ci'),
    encoding: 'utf8',
  });
  expect(lint).toMatchObject({ stdout: '', status: 0 });
});

it('the PyTorch workload trains and all-reduces on CPUs', { timeout: 400_000 }, async () => {
  const { code, stdout, stderr } = await eksbench(['run', 'eksbench.yaml', '--json'], {
    cwd: await starter('pytorch'),
    env,
  });
  expect(code, stderr).toBe(0);
  const values = JSON.parse(stdout).trials.flatMap(({ metrics }) => Object.values(metrics));
  expect(values.map(({ unit, value }) => [unit, value > 0])).toEqual([
    ['tokens/s', true],
    ['tokens/s', true],
    ['GB/s', true],
  ]);
});

it('the PyTorch workload exits while Gloo’s threads still want the interpreter', { timeout: 400_000 }, async () => {
  // With this interval a rank that goes through Python's shutdown hangs in about one trial of four.
  const script = 'import runpy, sys; sys.setswitchinterval(1); runpy.run_path("train.py", run_name="__main__")';
  const command = `python -c '${script}' --layers 1 --width 64 --context 8 --warmup 1 --steps 1`;
  const experiment = { name: 'e', command, env: { OMP_NUM_THREADS: 1 }, replicas: 2, repeat: 6, timeout: '60s' };
  const config = { name: 'exit', source: './workload', experiments: [experiment] };
  const cwd = await starter('pytorch', { 'c.json': JSON.stringify(config) });
  const { code, stderr } = await eksbench(['run', 'c.json'], { cwd, env });
  expect(code, stderr).toBe(0);
});

it('the PyTorch workload reads a dataset, and refuses one that it would have to read twice', {
  timeout: 400_000,
}, async () => {
  const train = 'torchrun train.py --layers 1 --width 64 --context 16 --batch 2 --warmup 1 --sample-kib 1 --loaders 1';
  const config = {
    name: 'data',
    source: './workload',
    experiments: [
      { name: 'e', command: `${train} --data "$DATA" --steps \${{ matrix.steps }}`, matrix: { steps: [3, 9] } },
    ],
  };
  const cwd = await starter('pytorch', {
    'data/a/1': 'x'.repeat(6000),
    'data/b': 'y'.repeat(2000),
    'c.json': JSON.stringify(config),
  });
  const { stdout } = await eksbench(['run', 'c.json', '--json'], { cwd, env: { ...env, DATA: join(cwd, 'data') } });
  expect(JSON.parse(stdout).trials.map(({ status }) => status)).toEqual(['succeeded', 'failed']);
  expect((await eksbench(['logs', 'latest'], { cwd })).stdout).toContain('holds 8 samples, and this needs 20');
});
