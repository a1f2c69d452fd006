import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { main as init, STARTERS } from '../../lib/cli/init.ts';
import { jsonSchema } from '../../lib/config/json-schema.ts';
import { estimatePlan } from '../../lib/plan/estimate.ts';
import { previewObjects } from '../../lib/plan/preview.ts';
import { diskProject } from '../../lib/source/disk-project.ts';
import { plan } from '../plan/planning.ts';

const root = join(import.meta.dirname, '../..');
const read = (path) => readFileSync(join(root, path), 'utf8');
const editorSchema = JSON.parse(read('schema/eksbench.schema.json'));
const check = new Ajv({ strict: false }).compile(editorSchema);
const editorErrors = (text) => (check(parse(text, { merge: true })) ? [] : check.errors);

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

describe('the schema for editors', () => {
  it('is current (npm run schema)', () => {
    expect(editorSchema).toEqual(JSON.parse(JSON.stringify(jsonSchema())));
  });

  it.each(['comand: x', 'repeat: many', 'kind: mxjob', 'nodes: { type: x }'])('flags %s', (keys) => {
    expect(editorErrors(`name: a\nexperiments: [{ name: e, ${keys} }]`)).not.toEqual([]);
  });
});

describe('starters', () => {
  it('are all of the examples, and the manual lists each', () => {
    const examples = readdirSync(join(root, 'examples'), { recursive: true }).filter((path) => path.endsWith('.yaml'));
    expect([...STARTERS.values()].map(({ config }) => config).sort()).toEqual(examples.sort());
    for (const [name, { question }] of STARTERS)
      expect(read('docs/config.md').split('\n')).toContainEqual(
        expect.stringMatching(`^\\| \`${name}\`.*${question.slice(0, 20)}`),
      );
  });

  it.each([...STARTERS.keys()])('%s is written whole, plans, and can start within its limits', async (name) => {
    const folder = newFolder();
    const quiet = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    await init([name, folder], {}).finally(() => quiet.mockRestore());
    const project = diskProject(join(folder, 'eksbench.yaml'));
    const text = await project.config();
    expect(editorErrors(text)).toEqual([]);
    const planned = await plan(text, {
      readFile: project.read,
      ...(name === 'ci' && { target: 'eks', trigger: 'push' }),
    });
    const scripts = JSON.stringify(planned.cases).match(/\w+\.(py|mjs)/g) ?? [];
    expect(scripts.filter((script) => !existsSync(join(folder, planned.sources[0]?.path ?? '', script)))).toEqual([]);
    if (planned.target !== 'eks') return;
    expect(estimatePlan(planned).fixed.usd).toBeLessThan(planned.limits.maxCost / 2);
    expect([...previewObjects(planned, () => {})].length).toBeGreaterThanOrEqual(planned.trials.length);
  });

  it.each([
    ['release', 'local', 'small'],
    ['push', 'eks', 'large'],
    ['manual', 'local', 'small'],
    ['manual', 'eks', 'large'],
  ])('ci runs for %s on %s only %s', async (trigger, target, id) => {
    const { cases } = await plan(read('examples/ci/eksbench.yaml'), { trigger, target, set: { commit: 'abc' } });
    expect(cases).toMatchObject([{ id }]);
  });
});

describe('the YAML in the manual', () => {
  const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
    (page) => page.endsWith('.md') && existsSync(join(root, page)),
  );
  const blocks = pages.flatMap((page) =>
    [...read(page).matchAll(/^```ya?ml\n(.*?)^```/gms)].map(([, text], index) => ({
      title: `${page}, block ${index + 1}`,
      page,
      text,
    })),
  );
  const EXPERIMENT = { name: 'e', image: 'busybox', command: 'true' };

  /** An excerpt is planned inside a config that supplies only what it leaves out. */
  function completed(excerpt) {
    const isTop = (key) => key in editorSchema.properties && !/^(name|storage|secrets)$/.test(key);
    const isSettings =
      !Array.isArray(excerpt) &&
      Object.entries(excerpt).every(
        ([key, value]) => isTop(key) || (key in editorSchema.properties && !Array.isArray(value)),
      );
    const settings = isSettings ? excerpt : { experiments: [excerpt].flat() };
    const [storage] = Object.keys(settings.storage ?? {});
    const experiments = (settings.experiments ?? [{ storage }]).map((each) => ({
      ...(each.manifest ? { name: 'e' } : EXPERIMENT),
      ...each,
    }));
    const cluster = { ...settings.cluster, nodes: { instanceType: 'p5.48xlarge', ...settings.cluster?.nodes } };
    return { name: 'excerpt', ...settings, cluster, experiments };
  }

  it.each(blocks)('$title plans', async ({ page, text }) => {
    const value = parse(text, { merge: true });
    if (value.apiVersion || value.on)
      return expect(parseAllDocuments(text).flatMap(({ errors }) => errors)).toEqual([]);
    const config = value.name && value.experiments ? text : stringify(completed(value));
    expect(
      (await plan(config, { readFile: diskProject(join(root, dirname(page), 'c.yaml')).read })).trials,
    ).not.toEqual([]);
    expect(editorErrors(config)).toEqual([]);
  });
});

describe('the built commands', () => {
  const cli = join(root, 'dist/cli/eksbench.js');
  const run = (cwd, ...args) => spawnSync(process.execPath, [cli, ...args], { cwd, encoding: 'utf8' });

  it('init a starter without replacing a file, and plan it in three forms', () => {
    const cwd = newFolder();
    expect(run(cwd, 'init', 'nccl').status).toBe(0);
    const before = readFileSync(join(cwd, 'eksbench.yaml'), 'utf8');
    expect(run(cwd, 'init')).toMatchObject({ status: 2, stderr: expect.stringMatching(/Nothing was written/) });
    expect([readdirSync(cwd), readFileSync(join(cwd, 'eksbench.yaml'), 'utf8')]).toEqual([['eksbench.yaml'], before]);

    expect(run(cwd, 'plan', 'eksbench.yaml').stdout).toMatch(/2 × p5.48xlarge, on-demand, EFA +\$110\.\d\d/);
    const { trials, pools, addons } = JSON.parse(run(cwd, 'plan', 'eksbench.yaml', '--json').stdout);
    expect([trials.length, trials[0].experiment, pools[0].count, addons.at(-1).name]).toEqual([
      3,
      'all-reduce',
      2,
      'mpi-operator',
    ]);
    const kinds = parseAllDocuments(run(cwd, 'plan', 'eksbench.yaml', '--manifests').stdout).map((each) =>
      each.get('kind'),
    );
    expect(kinds.filter((kind) => kind === 'MPIJob')).toHaveLength(3);
  });

  it('import a file, and plan refuses with exit 2 until the marked value is filled in', () => {
    const cwd = newFolder();
    writeFileSync(
      join(cwd, 'job.yml'),
      'name: old\nimage: mpi:1\ncommand: mpirun,python,x.py\nreplicas: 2\ngpusPerReplica: 1\n',
    );
    const config = execFileSync(process.execPath, [cli, 'import', 'job.yml'], { cwd, encoding: 'utf8', stdio: 'pipe' });
    writeFileSync(join(cwd, 'c.yaml'), config);
    expect(run(cwd, 'plan', 'c.yaml')).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringMatching(/^c.yaml:\d+:\d+: cluster.nodes.instanceType: is yours to fill in/),
    });
    writeFileSync(join(cwd, 'c.yaml'), config.replace(/"<FILL IN.*/, 'g6.xlarge'));
    expect(run(cwd, 'plan', 'c.yaml').stdout).toContain('2 × g6.xlarge');
  });
});
