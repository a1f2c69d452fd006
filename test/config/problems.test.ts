import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { ConfigError } from '../../lib/config/problems.ts';
import { mapLeaves } from '../../lib/config/values.ts';
import { firstCase, onLocal, plan, refusal } from '../plan/planning.ts';

describe('problems', () => {
  it('are all given at once, in order, each once, with line, value and what is allowed', async () => {
    const error = await plan(`name: many
limit: { maxCost: 5 }
experiments:
  - name: a
    comand: x
    kind: pytorhjob
    repeat: three
    matrix: { n: [1, 2, 3] }
  - name: b
    command: echo \${{ matrix.node }}
    matrix: { nodes: [1] }
    metrics:
      - { name: s, patern: 's (.)' }
  - name: c
    command: x
    storage: fast
    metrics: [ncl]
`).catch((thrown) => thrown);
    expect(error.configName).toBe('many');
    expect(error.message.split('\n')).toEqual([
      expect.stringMatching(/^c.yaml:2:1: limit: unknown key "limit". Did you mean "limits"\? Allowed: name, /),
      expect.stringMatching(/^c.yaml:5:5: experiments\[0\].comand: .*Did you mean "command"\?/),
      expect.stringMatching(
        /^c.yaml:6:5: .*"pytorhjob" is not allowed. Expected one of job, .*Did you mean "pytorchjob"\?/,
      ),
      expect.stringMatching(/^c.yaml:7:5: .*"three" is not allowed. Expected a whole number from 1 to 10000/),
      expect.stringMatching(/^c.yaml:10:5: .*"node" in .* is not defined here. Did you mean "nodes"\?/),
      expect.stringMatching(/^c.yaml:13:20: .*Did you mean "pattern"\?/),
      expect.stringMatching(/^c.yaml:16:5: .*no storage "fast"/),
      expect.stringMatching(/^c.yaml:17:15: .*no parser "ncl". Did you mean "nccl"\?/),
    ]);
  });

  it('point into the anchor that a merged value comes from', async () => {
    expect(await refusal('name: a\nx-b: &b\n  repeat: 0\nexperiments:\n  - { <<: *b, name: e, command: x }')).toMatch(
      /^c.yaml:3:3: experiments\[0\].repeat/,
    );
  });

  it('are the only way in which a damaged config fails', async () => {
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom('${{ matrix }}', '${{ params.constructor }}', 'constructor', -1, null, [], {}),
    );
    const samples = ['pytorch/storage.yaml', 'tensorflow/eksbench.yaml', 'vllm.yaml', 'nccl-nightly.yaml'].map((file) =>
      parse(readFileSync(new URL(`../../examples/${file}`, import.meta.url), 'utf8'), { merge: true }),
    );
    const damage = fc.asyncProperty(
      fc.constantFrom(...samples),
      fc.nat(),
      fc.nat(4),
      junk,
      async (sample, pick, up, value) => {
        const config = mapLeaves(sample, (leaf) => leaf);
        const paths = [];
        mapLeaves(config, (_, path) => paths.push(path));
        const whole = paths[pick % paths.length];
        const path = whole.slice(0, Math.max(whole.length - up, 1));
        path.slice(0, -1).reduce((parent, key) => parent[key], config)[path.at(-1)] = value;
        await plan(stringify(config)).catch((error) => expect(error).toBeInstanceOf(ConfigError));
      },
    );
    await fc.assert(damage, { seed: 7, numRuns: 150 });
  });
});

describe('a value that may be a secret', () => {
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const experiment = 'experiments: [{ name: e, command: x }]';

  it.each([
    'secrets: { DB: hunter2 }',
    'secrets: { DB: { value: hunter2 } }',
    'secrets: { DB: { hunter2 } }',
    'secrets: { DB: { env: hunter2! } }',
    'secrets: [DB=hunter2]',
    'secrets: { DB=hunter2 }',
    'secrets: hunter2',
    'secrets: { DB: *hunter2 }',
    'secrets: { DB: !hunter2 }',
    'secrets: { DB: "hunter2\\q }',
    'secrets:\n  DB: |hunter2',
    'secrets:\n  DB: @hunter2',
    'password: hunter2',
    'source: { git: "https://me:hunter2@example.com/r" }',
    'source: "https://me:hunter2@example.com/r"',
    'source: { git: "https://example.com/r", token: hunter2 }',
    'registries: [{ server: r.example.com, username: me, password: hunter2 }]',
    `region: ${token}`,
    `params: { t: ${token} }`,
    `${token}: 1`,
  ])('is refused and not shown: %s', async (line) => {
    expect(await refusal(`name: a\n${line}\n${experiment}`)).not.toMatch(/hunter2|a1B2/);
  });

  it.each([
    { secrets: ['hunter2'] },
    { secrets: { DB: 'hunter2' } },
    { env: ['DB=hunter2'] },
    { env: 'DB=hunter2' },
    { env: { T: token } },
    { command: `git clone https://${token}@example.com/r` },
  ])('is not shown from an experiment: %j', async (keys) => {
    expect(await refusal(onLocal(keys))).not.toMatch(/hunter2|a1B2/);
  });

  it('is refused in a comment too, since the file is stored', async () => {
    expect(await refusal(`name: a\n# ${token}\n${experiment}`)).toMatch(/^c.yaml:2:1: .*credential \(not shown\)/);
  });

  it('comes with the way to do it', async () => {
    expect(await refusal(onLocal({}, { secrets: { DB: 'hunter2' } }))).toMatch(
      /never a literal value.*secretsManager: eksbench\//,
    );
  });
});

describe('expressions', () => {
  it('keep their type when alone, and never change the structure or run twice', async () => {
    const config = onLocal(
      {
        replicas: '${{ params.n }}',
        command: "echo ${{params.text}} ${{ matrix.hw }} ${{ '${{' }}",
        env: '${{ matrix.hw.env }}',
        matrix: { hw: [{ name: 'big', env: { N: '${{ params.n }}' } }] },
      },
      { params: { n: 1, text: '' } },
    );
    const { params, cases } = await plan(config, { set: { n: '3', text: '$& "\nrepeat: ${{ params.n }}' } });
    expect(params.n).toBe(3);
    expect(cases[0].job.roles[0]).toMatchObject({
      replicas: 3,
      env: { N: '3' },
      command: 'echo $& "\nrepeat: ${{ params.n }} big ${{',
    });
  });

  it.each([
    ['${{ params.tag', {}, /not closed/],
    ['${{ secrets.A }}', {}, /never written into a config/],
    ['${{ params.constructor }}', {}, /not defined/],
    ['${{ params.tag }}', {}, /has no value.*--set/],
    ['${{ params.tag }}', { tag: '' }, /--set "tag" is empty/],
    ['x', { tga: '1' }, /--set names "tga".*Allowed: tag/],
  ])('refuse %s with --set %j', async (command, set, message) => {
    expect(await refusal(onLocal({ command }, { params: { tag: null } }), { set })).toMatch(message);
  });

  it('leave a shell its own dollars', async () => {
    expect((await firstCase(onLocal({ command: 'echo $A ${B} $(c) $$' }))).job.roles[0].command).toBe(
      'echo $A ${B} $(c) $$',
    );
  });
});

describe('limits', () => {
  const ten = Array.from({ length: 10 }, (_, index) => index);
  const matrix = (axes) => Object.fromEntries(Array.from({ length: axes }, (_, axis) => [`a${axis}`, [...ten]]));
  const laughs = (use) => ten.map((n) => `x-${n}: &l${n} ${n ? use(`*l${n - 1}`) : '{ a: 1 }'}`).join('\n');

  it.each([
    ['size', `# ${'x'.repeat(300_000)}`, /larger than 256 KiB/],
    ['nesting', `a: ${'['.repeat(50)}${']'.repeat(50)}`, /nested more than 40/],
    ['nesting that would exhaust the stack', '['.repeat(100_000), /nested more than 40/],
    ['aliases that multiply', laughs((alias) => `[${ten.map(() => alias)}]`), /more than 50000 values/],
    ['merges that multiply', laughs((alias) => `{ <<: [${ten.map(() => alias)}] }`), /more than 50000 values/],
    ['many small values', `[${','.repeat(200_000)}`, /more than 50000 values/],
    ['stray brackets', `\n${']'.repeat(200_000)}`, /c.yaml:2:1: .*closes nothing/],
    ['the number of aliases', `a: &a 1\nb: [${'*a,'.repeat(1001)}]`, /more than 1000 aliases/],
    ['an alias inside its own anchor', 'a: &a [*a]', /names no &anchor/],
    ['a billion cases', onLocal({ matrix: matrix(9) }), /1,000,000,000 trials.*limit for a run is 10000/],
    ['repeats', onLocal({ matrix: matrix(2), repeat: 101 }), /limit for a run is 10000/],
    [
      'text that multiplies',
      onLocal({ command: '${{ params.a }}'.repeat(1000) }, { params: { a: 'x'.repeat(100_000) } }),
      /larger than 16 MiB/,
    ],
  ])('refuse %s', async (_, config, message) => {
    expect(await refusal(config)).toMatch(message);
  });

  it('allow as many trials as they state', async () => {
    expect((await plan(onLocal({ matrix: matrix(2), repeat: 100 }))).trials).toHaveLength(10_000);
  });
});
