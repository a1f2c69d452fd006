import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { folderWith } from '../cli/cli.ts';

const ROOT = join(import.meta.dirname, '../..');
const INSTALL = ['install', '--no-audit', '--no-fund', '--prefer-offline'];

const run = async (cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, maxBuffer: 2 ** 26 })).stdout;

const CONFIG = `name: hello
experiments:
  - name: speed
    command: echo "score 41.5"
    metrics:
      - { name: score, pattern: 'score (\\S+)', better: higher }
`;

/** Valid as JavaScript and as TypeScript, so it tries both the code and its types. */
const APP = `import { App, Stack } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { EksBench } from 'eksbench';

const app = new App({ outdir: 'cdk.out' });
const stack = new Stack(app, 'Mine');
const bench = new EksBench(stack, 'Bench', {
  vpc: new Vpc(stack, 'Vpc'),
  bucket: new Bucket(stack, 'Results'),
  schedules: [{ key: 'configs/nightly.yaml', expression: 'cron(0 3 * * ? *)' }],
  datasetBuckets: ['my-datasets'],
  notificationEmail: 'ml-infra@example.com',
});
bench.bucket.bucketName.toString();
app.synth();
`;

const MISUSE = `import type { EksBenchProps } from 'eksbench';
// @ts-expect-error: types that had fallen back to any would let this pass.
export const props: EksBenchProps = { maxConcurrentRuns: 'many' };
`;

/** What a clone would hold once the work tree is committed. */
async function freshClone() {
  const clone = folderWith();
  const files = await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((each) => each && existsSync(join(ROOT, each)))) {
    mkdirSync(dirname(join(clone, file)), { recursive: true });
    cpSync(join(ROOT, file), join(clone, file));
  }
  return clone;
}

async function packed() {
  const clone = await freshClone();
  await run(clone, 'npm', 'ci', ...INSTALL.slice(1), '--ignore-scripts');
  const name = (await run(clone, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  return join(clone, name);
}

async function gitUrl() {
  const clone = await freshClone();
  await run(clone, 'git', 'init', '--quiet');
  await run(clone, 'git', 'add', '.');
  await run(clone, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'All');
  return `git+${pathToFileURL(clone)}`;
}

it.each([
  ['npm pack', packed],
  ['a git URL', gitUrl],
])('installs from %s, runs a benchmark and synthesizes an app', { timeout: 900_000 }, async (_, source) => {
  const files = { 'package.json': '{}', 'hello.yaml': CONFIG, 'app.mjs': APP, 'app.mts': APP, 'misuse.mts': MISUSE };
  const home = folderWith(files);
  await run(home, 'npm', ...INSTALL, await source());

  await run(home, 'node', 'app.mjs');
  const { Resources } = JSON.parse(readFileSync(join(home, 'cdk.out/Mine.template.json'), 'utf8'));
  const poll = Object.values(Resources).find(({ Properties }) => Properties?.Handler === 'poll-status.handler');
  const assetOf = (key) => join(home, 'cdk.out', `asset.${key}`);
  expect(existsSync(join(assetOf(poll.Properties.Code.S3Key.replace('.zip', '')), 'poll-status.mjs'))).toBe(true);
  expect(existsSync(assetOf(Resources[poll.Properties.Layers[0].Ref].Properties.Content.S3Key))).toBe(true);

  // A CDK app in TypeScript is CommonJS by default.
  expect(await run(home, 'node', '-p', "typeof require('eksbench').EksBench")).toBe('function\n');
  const strict = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
  await run(home, join(ROOT, 'node_modules/.bin/tsc'), ...strict, 'app.mts', 'misuse.mts');

  // The CLI never loads the CDK.
  rmSync(join(home, 'node_modules/aws-cdk-lib'), { recursive: true });
  const record = JSON.parse(await run(home, join(home, 'node_modules/.bin/eksbench'), 'run', 'hello.yaml', '--json'));
  expect(record).toMatchObject({ status: 'succeeded', trials: [{ metrics: { score: { value: 41.5 } } }] });
});
