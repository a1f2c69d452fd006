import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { uniqueIds } from '../../lib/plan/ids.ts';
import { firstCase, onEks, onLocal, plan, refusal } from './planning.ts';

const shape = ({ job }) => job.roles.map(({ name, replicas, gpus }) => `${name}×${replicas}:${gpus}`).join(' ');

describe('the target', () => {
  it('is the option, else the file, else eks with a cluster, else local', async () => {
    const config = onEks('c7i.large');
    expect((await plan(onLocal())).target).toBe('local');
    expect((await plan(config)).target).toBe('eks');
    expect((await plan({ ...config, target: 'kubernetes' })).target).toBe('kubernetes');
    expect((await plan({ ...config, target: 'kubernetes' }, { target: 'local' })).target).toBe('local');
  });

  it('local says what it ignores, and refuses what it cannot run', async () => {
    const { notes, cases, addons } = await plan(onEks('p5.48xlarge', { kind: 'tfjob' }), { target: 'local' });
    expect(notes.join()).toMatch(/ignores image, nodes/);
    expect([shape(cases[0]), cases[0].instanceType, addons]).toEqual(['worker×1:0', undefined, []]);
    expect(await refusal(onLocal({ kind: 'mpijob' }))).toMatch(/local cannot run kind mpijob/);
    expect(await refusal(onLocal({ command: undefined, image: 'x' }))).toMatch(/needs a `command`/);
  });

  it("kubernetes takes the experiment's type but not the cluster's", async () => {
    const options = { target: 'kubernetes' };
    expect(await firstCase(onEks('p5.48xlarge', { replicas: 2 }), options)).toMatchObject({
      instanceType: undefined,
      nodeCount: 2,
      efaDevices: 0,
    });
    const own = await plan(onEks('p5.48xlarge', { nodes: { instanceType: 'g6.xlarge' } }), options);
    expect([own.cases[0].instanceType, own.pools[0].nodes, own.cluster.installAddons]).toEqual([
      'g6.xlarge',
      undefined,
      false,
    ]);
  });
});

describe('when', () => {
  const experiments = [
    { name: 'small', command: 'x', when: { trigger: 'release' } },
    { name: 'large', kind: 'mpijob', when: { trigger: ['push'], target: ['eks'] } },
  ];

  it('selects by trigger and target', async () => {
    expect((await plan({ experiments }, { trigger: 'release' })).cases.map(({ id }) => id)).toEqual(['small']);
  });

  it('that selects nothing says what would', async () => {
    expect(await refusal({ experiments }, { trigger: 'push' })).toMatch(
      /no experiment for trigger push on target local: small runs for trigger release/,
    );
  });
});

describe('roles', () => {
  it.each([
    [{ kind: 'pytorchjob', replicas: 3 }, 'master×1:8 worker×2:8', 3],
    [{ kind: 'pytorchjob' }, 'master×1:8', 1],
    [{ kind: 'mpijob', replicas: 2, resources: { memory: '1500Gi' } }, 'launcher×1:0 worker×2:8', 2],
    [{ kind: 'tfjob', gpus: 4, roles: { ps: {}, worker: { replicas: 2 } } }, 'worker×2:4 ps×1:0', 1],
    [
      { kind: 'tfjob', gpus: 1, replicas: 3, roles: { evaluator: { gpus: 0 }, chief: null } },
      'chief×1:1 worker×2:1 evaluator×1:0',
      1,
    ],
    [{ kind: 'volcano', replicas: 2, volcano: { plugins: { mpi: null } } }, 'master×1:0 worker×2:8', 2],
    [{ tasks: 3, replicas: 50, gpus: 1 }, 'worker×3:1', 1],
  ])('of %j', async (experiment, roles, nodeCount) => {
    const planned = await firstCase(onEks('p5.48xlarge', experiment));
    expect([shape(planned), planned.nodeCount]).toEqual([roles, nodeCount]);
  });

  it("give an MPI job's command to its launcher only, and add their env to the experiment's", async () => {
    const { job } = await firstCase(
      onEks('c7i.large', { kind: 'mpijob', env: { A: 1, B: 1 }, roles: { worker: { env: { B: 2 } } } }),
    );
    expect(job.roles).toMatchObject([
      { command: 'true', env: { A: '1', B: '1' } },
      { command: undefined, env: { A: '1', B: '2' } },
    ]);
  });

  it.each([
    [{ kind: 'tfjob', roles: { workers: {} } }, /no role "workers". Did you mean "worker"/],
    [
      { kind: 'pytorchjob', replicas: 2, roles: { worker: { replicas: 2 } } },
      /2 disagrees .* 3 compute pods with the master/,
    ],
    [{ kind: 'tfjob', roles: { chief: { replicas: 2 } } }, /A job has one chief/],
    [{ kind: 'tfjob', tasks: 5 }, /tasks: is for kind job/],
    [{ kind: 'volcano', volcano: { minAvailable: 2 } }, /minAvailable/],
    [{ image: undefined }, /needs an `image` on target eks/],
  ])('refuse %j', async (experiment, message) => {
    expect(await refusal(onEks('c7i.large', experiment))).toMatch(message);
  });
});

describe('ids', () => {
  it('are readable for plain names', async () => {
    const { trials } = await plan(onLocal({ name: 'Train', warmup: 1, matrix: { hw: [{ name: 'h100' }], lr: [0.5] } }));
    expect(trials.map(({ id }) => id)).toEqual(['train-h100-0-5-w0', 'train-h100-0-5-r0']);
  });

  it('stay apart and safe for odd ones, while the case keeps its values', async () => {
    const values = [
      'a b',
      'a/b',
      'a-b',
      'A-B',
      '../../x',
      '日本語',
      '中文',
      '"',
      '',
      'x'.repeat(300),
      `${'x'.repeat(300)}y`,
    ];
    const { cases, trials } = await plan(onLocal({ name: 'é / 1', matrix: { v: values } }));
    expect(cases.map(({ params }) => params.v)).toEqual(values);
    expect(new Set(trials.map(({ id }) => id)).size).toBe(values.length);
    for (const { id } of trials) expect(id).toMatch(/^[a-z0-9][-a-z0-9]{0,61}[a-z0-9]$/);
  });

  it('are distinct DNS labels for any texts', () => {
    const texts = fc.array(fc.oneof(fc.string({ unit: 'grapheme' }), fc.stringMatching(/^[-aA._]{0,3}$/)));
    const property = fc.property(texts, (all) => {
      const ids = uniqueIds(
        all.map((text) => ({ text, identity: text })),
        12,
      );
      expect(new Set(ids).size).toBe(all.length);
      for (const id of ids) expect(id).toMatch(/^[a-z0-9]([-a-z0-9]{0,10}[a-z0-9])?$/);
    });
    fc.assert(property, { seed: 1 });
  });

  it.each([
    [{ experiments: [onLocal().experiments[0], onLocal().experiments[0]] }, /already the name of experiments\[0\]/],
    [onLocal({ matrix: { n: [1, '1'] } }), /listed twice/],
    [onLocal({ matrix: { n: [] } }), /empty list/],
    [onLocal({ matrix: { n: [{ a: 1 }] } }), /needs a `name`/],
  ])('cannot be made for %j', async (config, message) => {
    expect(await refusal(config)).toMatch(message);
  });
});

describe('metrics and expect', () => {
  const score = { name: 'score', pattern: 's (\\S+)', better: 'higher' };

  it('gives each case the rules that match it', async () => {
    const rules = [{ where: { hw: 'b' }, min: '9,000' }, { maxRegression: '5%' }];
    const { cases } = await plan(
      onLocal({ matrix: { hw: [{ name: 'a' }, { name: 'b' }] }, metrics: score, expect: { score: rules } }),
    );
    expect(cases[0].metrics).toEqual([
      { type: 'pattern', ...score, unit: '', per: 'job', reduce: 'median', skipFirst: 0 },
    ]);
    expect(cases[0].expect).toEqual([{ metric: 'score', maxRegression: 0.05 }]);
    expect(cases[1].expect).toEqual([
      { metric: 'score', min: 9000 },
      { metric: 'score', maxRegression: 0.05 },
    ]);
  });

  it('knows the metrics of parsers and of tasks', async () => {
    const planned = await firstCase(
      onLocal({
        tasks: 2,
        metrics: [{ parser: 'vLLM', maxFailed: '1%' }],
        expect: { tasks_per_sec: { min: 1 }, ttft_p99: { max: 9 } },
      }),
    );
    expect(planned.metrics).toEqual([{ type: 'parser', parser: 'vllm', options: { maxFailed: '1%' } }]);
    expect(planned.expect).toHaveLength(2);
  });

  it.each([
    [{ expect: { scor: { min: 1 } } }, /gives no "scor". Did you mean "score"/],
    [{ expect: { score: { maxRegression: 5 } } }, /percentage with its sign/],
    [{ expect: { score: {} } }, /needs `min`/],
    [{ expect: { score: { min: 2, max: 1 } } }, /no value is both/],
    [{ matrix: { n: [1] }, expect: { score: { where: { n: 2 }, min: 1 } } }, /would check nothing/],
    [{ metrics: [{ ...score, better: undefined }], expect: { score: { maxRegression: '5%' } } }, /which way is worse/],
    [{ gpus: 2, metrics: [{ ...score, per: 'gpu', across: 'sum' }] }, /covers neither/],
    [{ gpus: 2, metrics: [{ ...score, unit: 'tok/s/GPU', across: 'sum' }] }, /covers neither/],
    [
      {
        services: { llm: { command: 'serve', gpus: 4 } },
        metrics: [{ ...score, role: 'service', per: 'gpu', across: 'sum' }],
      },
      /covers neither/,
    ],
    [
      { kind: 'pytorchjob', replicas: 2, metrics: [{ ...score, role: 'worker', per: 'replica', across: 'sum' }] },
      /leaves out master/,
    ],
    [{ metrics: [score, score] }, /second metric named "score"/],
    [{ metrics: [{ ...score, pattern: 's \\S+' }] }, /no group/],
    [{ metrics: [{ ...score, role: 'ps' }] }, /no role "ps"/],
    [{ metrics: [{ name: 's', file: '../x' }] }, /inside \$EKSBENCH_OUTPUT/],
    [{ metrics: [{ parser: 'vllm', maxFail: 1 }] }, /no option maxFail/],
  ])('refuses %j', async (experiment, message) => {
    expect(await refusal(onLocal({ metrics: [score], ...experiment }))).toMatch(message);
  });
});

describe('storage and secrets', () => {
  const data = { type: 'fsx', dataset: 's3://bucket/c4/', claim: 'pvc', folder: './sample' };

  it.each([
    ['eks', { type: 'fsx', dataset: 's3://bucket/c4/' }, 'cold', 'secretsManager'],
    ['kubernetes', { type: 'claim', claim: 'pvc' }, 'warm', 'env'],
    ['local', { type: 'folder', path: './sample' }, 'warm', 'env'],
  ])('are served in the way of target %s', async (target, served, cache, from) => {
    const secrets = { T: { env: 'T', secretsManager: 'eksbench/t' }, UNUSED: { env: 'U' } };
    const planned = await plan(onEks('c7i.large', { secrets: ['T'] }, { namespace: 'n', storage: { data }, secrets }), {
      target,
    });
    expect(planned.storage).toEqual([{ name: 'data', mountPath: '/data', ...served }]);
    expect(planned.cases[0]).toMatchObject({ storage: 'data', cache });
    expect(planned.secretVariables).toEqual(['T', 'U']);
    expect(planned.secrets).toMatchObject([{ name: 'T', from, variables: { T: null } }]);
  });

  it('that no case mounts is not made', async () => {
    const planned = await plan(
      onEks(
        'c7i.large',
        { storage: '${{ matrix.s }}', matrix: { s: ['My Data', 'none'] } },
        { storage: { 'My Data': data, other: data } },
      ),
    );
    expect(planned.storage.map(({ name }) => name)).toEqual([expect.stringMatching(/^my-data-\w{6}$/)]);
    expect(planned.cases.map(({ storage }) => storage)).toEqual([planned.storage[0].name, undefined]);
  });

  it('is not guessed among several', async () => {
    const { storage, notes } = await plan(onEks('c7i.large', {}, { storage: { a: data, b: data } }));
    expect([storage, notes]).toEqual([[], [expect.stringMatching(/mounts no storage/)]]);
  });

  it('include those that only the source and registries need', async () => {
    const { secrets, sources } = await plan(
      onEks(
        'c7i.large',
        {},
        {
          source: [
            { git: 'https://example.com/r', token: 'G' },
            { s3: 's3://bucket/x', into: './lib/' },
          ],
          registries: { server: 'example.com', username: 'me', password: 'login' },
          secrets: {
            G: { secretsManager: 'eksbench/g', key: 'token' },
            login: { secretsManager: 'eksbench/l', keys: ['P'] },
          },
        },
      ),
    );
    expect(secrets.map(({ variables }) => variables)).toEqual([{ G: 'token' }, { P: 'P' }]);
    expect(sources.map(({ into }) => into)).toEqual(['', 'lib']);
  });

  it.each([
    [{}, { storage: { a: { type: 'fsx', dataset: 's3://bucket/x', existing: 'fs-01' } } }, /left as it is/],
    [{}, { storage: { a: { type: 'efs', dataset: './here' } } }, /Expected an S3 URL/],
    [{ secrets: ['T'] }, { secrets: { T: { existing: { name: 'db' } } } }, /cannot be read on target eks/],
    [{ secrets: ['T'] }, { secrets: { T: { secretsManager: 'prod/db' } } }, /start with eksbench\//],
    [{ secrets: ['T'], env: { T: 1 } }, { secrets: { T: { secretsManager: 'eksbench/t' } } }, /T is set twice/],
    [{}, { source: { folder: '.', into: '../up' } }, /subfolder/],
    [{}, { schedule: 'rate(1 day)' }, /explicit limits.maxCost/],
    [{}, { addons: ['volcan'] }, /Did you mean "volcano"/],
  ])('refuse %j with %j on eks', async (experiment, top, message) => {
    expect(await refusal(onEks('c7i.large', experiment, top))).toMatch(message);
  });
});
