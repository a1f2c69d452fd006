import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { config, experiment } from '../scenarios/configs.ts';
import { describeShared, shared } from '../shared.ts';
import { simulate } from '../sim/harness.ts';
import { plan } from './planning.ts';

describeShared("the design's large example", () => {
  it('plans whole, once its checksum and its image are given', async () => {
    const [, example] = /The whole of it:\s+```yaml\n(.*?)```/s.exec(readFileSync(shared('design.md'), 'utf8'));
    const manifest = readFileSync(shared('inputs', 'mpijob-nccl-tests.yaml'), 'utf8');
    const { trials, secrets, notes } = await plan(example.replace('sha256: …', `sha256: ${'a'.repeat(64)}`), {
      trigger: 'push',
      files: { './nccl-tests.yaml': manifest.replaceAll(/<account>.*<tag>/g, 'nccl:1') },
    });
    expect(trials).toHaveLength(52);
    expect(secrets.map(({ id }) => id)).toEqual(['eksbench/github', 'eksbench/HF_TOKEN']);
    expect(notes).toContainEqual(expect.stringContaining('reads eksbench/HF_TOKEN from Secrets Manager'));
  });
});

it('on eks, an `env` secret is never a variable of the Lambda, and a run without its stand-in starts nothing', async () => {
  const sim = simulate();
  const stack = sim.deploy();
  const text = config({ experiments: [experiment({ secrets: ['T'] })], secrets: { T: { env: 'AWS_REGION' } } });
  expect(await stack.run(text)).toMatchObject({
    refused: true,
    reason: expect.stringContaining('cannot read eksbench/AWS_REGION'),
  });
  expect(sim.clusters.size).toBe(0);
  sim.secrets.set('eksbench/AWS_REGION', 'a-long-token');
  expect((await stack.run(text)).status).toBe('succeeded');
});
