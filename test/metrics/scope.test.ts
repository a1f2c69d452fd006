import { expect, it } from 'vitest';
import { pattern, read } from './read.ts';

it.each([
  [{ unit: 'tok/s/GPU' }, 'gpu'],
  [{ unit: 'images/s per replica' }, 'replica'],
  [{ name: 'tokens_per_sec_per_device' }, 'gpu'],
  [{ name: 'per_gpu_throughput' }, 'gpu'],
  [{ name: 'train/gpu_speed' }, undefined],
  [{ name: 'super_gpu_score', unit: 'GPU hours' }, undefined],
  [{ unit: 'tok/s/GPU', per: 'replica' }, 'replica'],
  [{ unit: 'tok/s/replica', across: 'sum' }, undefined],
])('%o covers %s', (more, per) => {
  const [metric] = Object.values(read(pattern('speed (\\S+)', more), 'speed 5').metrics);
  expect([metric.value, metric.per]).toEqual([5, per]);
});
