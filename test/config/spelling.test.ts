import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { firstCase, onEks, onLocal, plan, refusal } from '../plan/planning.ts';

const CLEAN = `name: hello
experiments:
  - name: speed
    command: |
      echo one
      echo "score 41.5"
    metrics:
      - { name: score, pattern: 'score (\\S+)', better: higher }
`;
const withLines = (lines) => `name: a\nexperiments:\n  - name: e\n    command: x\n${lines.replace(/^/gm, '    ')}\n`;

describe('a file as people save it', () => {
  it.each([
    ['a BOM', `\uFEFF${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['document markers and blank lines', `\n# hello\n---\n${CLEAN}\n---\n`],
    ['JSON indented with tabs', `\uFEFF${JSON.stringify(parse(CLEAN), null, '\t').replaceAll('\n', '\r\n')}`],
    ['empty keys', `${CLEAN}    env:\nsecrets:\n`],
  ])('gives the same plan with %s', async (_, text) => {
    expect(await plan(text)).toEqual(await plan(CLEAN));
  });

  it('follows anchors and merge keys, and the nearer value wins', async () => {
    const { cases } = await plan(`name: a
x-base: &base { command: x, env: &env { A: 1, B: 1 } }
experiments:
  - { env: { B: 2, <<: *env }, <<: [*base], name: e }
  - { <<: *base, name: f }`);
    expect(cases.map(({ job }) => job.roles[0].env)).toEqual([
      { A: '1', B: '2' },
      { A: '1', B: '1' },
    ]);
  });

  it.each([
    ['tabs', 'name: a\nexperiments:\n\t- name: e\n', /c.yaml:3:1: .*tab/],
    [
      'no-break spaces',
      'name: a\nlimits:\n\u00a0\u00a0maxCost: 5\nexperiments: [{name: e, command: x}]',
      /c.yaml:3:.*no-break space/,
    ],
    ['a duplicate key', withLines('repeat: 2\nrepeat: 3'), /c.yaml:6:5: duplicate key "repeat", first on line 5/],
    ['a duplicate key in JSON', '{"name":"a",\n"name":"b"}', /c.yaml:2:1: duplicate key/],
    ['a code fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`, /c.yaml:1:1: .*code fence/],
    ['a no-break space after a key', CLEAN.replace(': ', ':\u00a0'), /no-break space/],
    ['nothing', '', /empty/],
    ['only comments', '# later\n', /empty/],
    ['UTF-16', Buffer.from(CLEAN, 'utf16le').toString(), /not UTF-8/],
    ['two documents', `${CLEAN}---\n${CLEAN}`, /second document/],
    ['a manifest', 'apiVersion: batch/v1\nkind: Job', /eksbench import/],
    ['a bare expression in braces', withLines('nodes: { count: ${{ matrix.n }} }'), /must be in quotes/],
    ['a pattern in double quotes', withLines('metrics: [{ name: s, pattern: "s (\\S+)" }]'), /single quotes/],
    ['a command that starts with !', 'name: a\nexperiments:\n  - name: e\n    command: !false x', /YAML tag/],
    ['a command that starts with "! "', 'name: a\nexperiments:\n  - name: e\n    command: ! grep x', /YAML tag/],
    ['a __proto__ key', withLines('env: { __proto__: 1 }'), /__proto__/],
  ])('names the cause for %s', async (_, text, message) => {
    expect(await refusal(text)).toMatch(message);
  });
});

describe('values as people type them', () => {
  it('keeps the spelling of numbers and booleans that are text', async () => {
    const { cluster, cases, params } = await plan(`name: 2024
params: { tag: 2.10 }
cluster: { version: 1.30, nodes: { instanceType: C7i.2xlarge } }
experiments:
  - name: e
    image: x:\${{ params.tag }}
    command: [run, 1.0, 0x10, "\${{ matrix.lr }}"]
    env: { A: 1.10, B: True, C: 007, D: no, E: 12345678901234567890, F: }
    matrix: { lr: [1e-4] }`);
    expect(cluster.version).toBe('1.30');
    expect(params).toEqual({ tag: '2.10' });
    expect(cases[0].params).toEqual({ lr: 0.0001 });
    expect(cases[0].job.roles[0]).toMatchObject({
      image: 'x:2.10',
      command: ['run', '1.0', '0x10', '1e-4'],
      env: { A: '1.10', B: 'True', C: '007', D: 'no', E: '12345678901234567890', F: '' },
    });
  });

  it.each([
    ['90s', 90],
    ['1h30m', 5400],
    ['1h 30m', 5400],
    ['1.5H', 5400],
    ['2 hours', 7200],
    ['500ms', 0.5],
  ])('reads the duration %s', async (timeout, seconds) => {
    expect((await firstCase(onLocal({ timeout }))).timeouts.runSeconds).toBe(seconds);
  });

  it.each([30, '1h30', '1 0m', '1,5h', '-5m', '0s', '3 weeks'])('refuses the duration %s', async (timeout) => {
    expect(await refusal(onLocal({ timeout }))).toMatch(/timeout: .* Expected a duration with a unit/);
  });

  it.each([
    ['$250', 250],
    ['250 USD', 250],
    ['$1,000.50', 1000.5],
  ])('reads the amount %s', async (maxCost, usd) => {
    expect((await plan(onLocal({}, { limits: { maxCost } }))).limits.maxCost).toBe(usd);
  });

  it.each(['2,50', '€250', '0,250', 0])('refuses the amount %s', async (maxCost) => {
    expect(await refusal(onLocal({}, { limits: { maxCost } }))).toMatch(/maxCost: .* Expected US dollars/);
  });

  it('takes names that look the same as the same', async () => {
    expect((await firstCase(onLocal({ name: 'cafe\u0301\u00a0au lait' }))).experiment).toBe('caf\u00e9 au lait');
  });

  it('takes kinds and other words in any letter case', async () => {
    const { job } = await firstCase(
      onLocal({ kind: 'PyTorchJob', restartPolicy: 'on-failure', roles: { Worker: { replicas: '2' } } }),
    );
    expect(job).toMatchObject({
      kind: 'pytorchjob',
      roles: [{ name: 'master' }, { replicas: 2, restartPolicy: 'OnFailure' }],
    });
  });

  it.each([
    ['cpu=0.5,memory=1Gi', { cpu: '0.5', memory: '1Gi' }],
    [
      { cpu: '500m', memory: '4 GiB' },
      { cpu: '500m', memory: '4Gi' },
    ],
    [{ memory: '512MB' }, { memory: '512M' }],
  ])('reads the resources %j', async (resources, expected) => {
    expect((await firstCase(onEks('c7i.2xlarge', { resources }))).job.roles[0].resources).toEqual(expected);
  });

  it.each([{ memory: 1024 }, { memory: '512m' }, 'cpu=1,memory=1024'])(
    'refuses the tiny memory of %j',
    async (resources) => {
      expect(await refusal(onLocal({ resources }))).toMatch(
        /resources.memory: .*(1024|512m)"? is not allowed.*a bare number is bytes/,
      );
    },
  );

  it.each(['cron(0 3 * * ? *)', 'cron(0/15 8-17 ? JAN MON-FRI *)', 'cron(0 0 ? * 6#3 2030)', 'rate(12 hours)'])(
    'accepts the schedule %s',
    async (schedule) => {
      expect((await plan(onLocal({}, { schedule, limits: { maxCost: 1 } }))).schedule).toBe(schedule);
    },
  );

  it.each(['0 3 * * *', 'cron(0 3 * * *)', 'cron(0 3 * * * *)', 'cron(0 24 * * ? *)', 'rate(0 days)'])(
    'refuses the schedule %s',
    async (schedule) => {
      expect(await refusal(onLocal({}, { schedule, limits: { maxCost: 1 } }))).toMatch(
        /such as cron\(0 3 \* \* \? \*\)/,
      );
    },
  );
});
