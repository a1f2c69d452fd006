import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../lib/runtime/errors.ts';
import { describeShared, shared } from '../shared.ts';
import { firstCase, plan, refusal } from './planning.ts';

const JOB = `apiVersion: batch/v1
kind: Job
metadata: { name: mine }
spec:
  completions: $N
  parallelism: \${N}
  template:
    spec:
      automountServiceAccountToken: no
      volumes: [{ name: v, configMap: { name: c, defaultMode: 0755 } }]
      containers:
        - name: main
          image: busybox:$TAG
          args: [$N, "$NN $HOME $(POD) $$"]
          env: [{ name: N, value: $N }]
`;
const using = (keys, top = { target: 'kubernetes' }) => ({
  ...top,
  experiments: [{ name: 'e', manifest: 'job.yaml', ...keys }],
});
const vars = { N: 2, TAG: 1 };
const files = { 'job.yaml': JOB.replace('name: N,', 'name: COUNT,') };

describe("a user's manifest", () => {
  it('is read as kubectl reads it, with vars typed for their fields and other dollars left alone', async () => {
    const { job } = await firstCase(using({ vars }), { files });
    expect(job.roles).toMatchObject([{ replicas: 2, image: 'busybox:1' }]);
    expect(job.manifest.objects[0].spec).toMatchObject({
      completions: 2,
      template: {
        spec: {
          automountServiceAccountToken: false,
          volumes: [{ configMap: { defaultMode: 493 } }],
          containers: [{ args: ['2', '$NN $HOME $(POD) $$'], env: [{ value: '2' }] }],
        },
      },
    });
  });

  it('keeps numbers in the fields named value or values that hold numbers', async () => {
    const exitCodes = { operator: 'In', values: [1, 42] };
    const restartPolicyRules = [{ action: 'Restart', exitCodes }];
    const podFailurePolicy = { rules: [{ action: 'FailJob', onExitCodes: exitCodes }] };
    const behavior = { scaleUp: { policies: [{ type: 'Pods', value: 4, periodSeconds: 15 }] } };
    const containers = [{ name: 'main', image: 'busybox', restartPolicyRules }];
    const manifest = [
      { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name: 'h' }, spec: { behavior } },
      {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'mine' },
        spec: { podFailurePolicy, template: { spec: { containers } } },
      },
    ];
    const { job } = await firstCase(using({ manifest }));
    expect(job.manifest.objects).toEqual(manifest);
  });

  it('gives the same case with a BOM and CRLF', async () => {
    const saved = { 'job.yaml': `\uFEFF${files['job.yaml'].replaceAll('\n', '\r\n')}` };
    expect(await firstCase(using({ vars }), { files: saved })).toEqual(await firstCase(using({ vars }), { files }));
  });

  it.each([
    [{ vars: { TAG: 1 } }, /job.yaml:5:3: spec.completions: \$N is not filled/],
    [{ vars: { ...vars, TAG: '<tag>' } }, /job.yaml:13:11: .*placeholder/],
    [{ vars, replicas: 2 }, /replicas: cannot be set beside `manifest`/],
    [{ manifest: 'other.yaml' }, /"other.yaml" does not exist/],
  ])('is refused with %j', async (keys, message) => {
    expect(await refusal(using(keys), { files })).toMatch(message);
  });

  it('says when one of `vars` changes nothing', async () => {
    const { notes } = await plan(using({ vars: { ...vars, NODES: 2 } }), { files });
    expect(notes).toEqual(['`vars` sets "NODES", which the manifest does not use.']);
  });

  it('cannot hold a Secret, whose values would be stored', async () => {
    const secret = '---\napiVersion: v1\nkind: Secret\nmetadata: { name: s }\nstringData: { p: hunter2 }';
    const message = await refusal(using({ vars }), { files: { 'job.yaml': files['job.yaml'] + secret } });
    expect(message).toMatch(/job.yaml:17:1: a Secret here would be stored/);
    expect(message).not.toMatch(/hunter2/);
  });

  it('that the reader refuses is a problem at its line', async () => {
    const readFile = () => Promise.reject(new InputError('outside the drop zone'));
    expect(await refusal(using({}), { readFile })).toMatch(
      /c.yaml:\d+:\d+: experiments\[0\].manifest: outside the drop zone/,
    );
  });
});

describeShared('real manifests', () => {
  const real = (name) => ({ files: { 'job.yaml': readFileSync(shared('inputs', name), 'utf8') } });
  const eks = { target: 'eks' };

  it('bring their own type, node count and EFA', async () => {
    const options = real('mpijob-nccl-tests.yaml');
    expect(await refusal(using({}, eks), options)).toMatch(/job.yaml:17:\d+: .*placeholder/);
    expect(await firstCase(using({ image: 'nccl:1' }, eks), options)).toMatchObject({
      instanceType: 'p5.48xlarge',
      nodeCount: 2,
      efaDevices: 32,
    });
    expect((await firstCase(using({ image: 'nccl:1', efa: false }, eks), options)).efaDevices).toBe(0);
    expect(await refusal(using({ image: 'nccl:1', nodes: { instanceType: 'p4d.24xlarge' } }, eks), options)).toMatch(
      /could never start on p4d.24xlarge/,
    );
  });

  it('with an elastic range are refused', async () => {
    const filled = { NUM_NODES: 2, IMAGE_URI: 'fsdp:1', GPU_PER_NODE: 8, EFA_PER_NODE: 32 };
    expect(await refusal(using({ vars: filled }), real('pytorchjob-llama-fsdp.yaml'))).toMatch(
      /elastic range of 1 to 64/,
    );
  });
});

describeShared('the config that shows every key of the design', () => {
  it('plans on eks once its placeholders are real', async () => {
    const [, whole] = readFileSync(shared('design.md'), 'utf8').matchAll(/```yaml\n(.*?)```/gs);
    const text = whole[1]
      .replaceAll('https://…', 'https://example.com/x')
      .replace('sha256: …', `sha256: ${'a'.repeat(64)}`)
      .replace('command: …', 'command: serve')
      .replace('{ env: HF_TOKEN }', '{ secretsManager: eksbench/hf }');
    const manifest = readFileSync(shared('inputs/mpijob-nccl-tests.yaml'), 'utf8').replace(/<account>.*/g, 'nccl:1');
    const { pools, trials } = await plan(text, { trigger: 'push', files: { './nccl-tests.yaml': manifest } });
    expect(pools.map(({ id, count }) => `${count} ${id}`)).toEqual([
      '2 p4d-24xlarge',
      '2 p5-48xlarge',
      '3 c7i-2xlarge',
      '1 g6-12xlarge',
    ]);
    expect(trials).toHaveLength(12 * 4 + 4);
  });
});
