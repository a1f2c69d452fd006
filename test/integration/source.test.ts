import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, SCORE, startRun } from '../cli/cli.ts';
import { uniqueName } from './cluster.ts';

const TOKEN = 'planted-git-token';

/** Two commits, the first of them tagged. Each has a script that prints its number. */
function repository() {
  const dir = folderWith();
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd: dir,
      encoding: 'utf8',
    }).trim();
  git('init', '-q', '-b', 'trunk');
  git('config', 'uploadpack.allowAnySHA1InWant', 'true');
  const commits = [1, 2].map((number) => {
    writeFileSync(join(dir, 'run.sh'), `#!/bin/sh\necho score ${number}\n`, { mode: 0o755 });
    git('add', '.');
    git('commit', '-qm', `${number}`);
    return git('rev-parse', 'HEAD');
  });
  git('tag', '-am', 'first', 'v1', commits[0]);
  return { dir, commits };
}

/** Git's own HTTP backend, behind a token. */
async function serve(dir) {
  const server = createServer(async (request, response) => {
    if (!atob(request.headers.authorization?.slice(6) ?? '').endsWith(`:${TOKEN}`))
      return response.writeHead(401).end();
    const { pathname, search } = new URL(request.url, 'http://127.0.0.1');
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: dir,
      GIT_HTTP_EXPORT_ALL: '1',
      REQUEST_METHOD: request.method,
    };
    Object.assign(env, {
      PATH_INFO: pathname.slice('/repo'.length),
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
    });
    const backend = spawn('git', ['http-backend'], { env });
    request.pipe(backend.stdin);
    const answer = Buffer.concat(await backend.stdout.toArray());
    const end = answer.indexOf('\r\n\r\n');
    response
      .writeHead(
        200,
        answer
          .subarray(0, end)
          .toString()
          .split('\r\n')
          .flatMap((line) => line.split(': ')),
      )
      .end(answer.subarray(end + 4));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}/repo`;
}

const runFrom = (source, options = {}) =>
  startRun(
    {
      source,
      secrets: { GIT: { env: 'GIT' } },
      experiments: [{ name: 'a', command: options.command ?? './run.sh', metrics: [SCORE] }],
    },
    { ...options, env: { GIT: TOKEN, ...options.env } },
  );

test('a private repository is fetched at its head, a branch, a tag or a commit, which is recorded', async () => {
  const { dir, commits } = repository();
  const git = await serve(dir);
  for (const [ref, number] of [
    [undefined, 2],
    ['trunk', 2],
    ['v1', 1],
    [commits[0], 1],
  ]) {
    const { record, stderr } = await runFrom({ git, ref, token: 'GIT' });
    expect(record?.trials[0], stderr).toMatchObject({
      metrics: { score: { value: number } },
      environment: { commit: commits[number - 1] },
    });
  }
});

test('a missing token or ref is named, and nothing starts', async () => {
  const git = await serve(repository().dir);
  expect(await runFrom({ git })).toMatchObject({ code: 2, stderr: expect.stringContaining('needs `token`') });
  expect(await runFrom({ git, ref: 'nope', token: 'GIT' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot fetch nope'),
  });
});

test('git, S3 and a folder make one working directory, and results go to an S3 prefix', async () => {
  const Bucket = uniqueName();
  const env = {
    AWS_ENDPOINT_URL: process.env.MOTO_URL,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
  };
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const s3 = new S3Client({
    endpoint: env.AWS_ENDPOINT_URL,
    region: env.AWS_REGION,
    forcePathStyle: true,
    credentials,
  });
  await s3.send(new CreateBucketCommand({ Bucket }));
  for (const Key of ['code/a b.txt', 'code-other/no.txt'])
    await s3.send(new PutObjectCommand({ Bucket, Key, Body: 'from s3\n' }));

  const results = ['--results', `s3://${Bucket}/some prefix`];
  const source = [{ git: `file://${repository().dir}`, into: 'repo' }, `s3://${Bucket}/code`, './own'];
  const command = 'repo/run.sh; ls; cat *.txt; seq 2000000';
  const { code, stderr, cli, record } = await runFrom(source, {
    command,
    env,
    args: results,
    files: { 'own/z.txt': 'from disk\n' },
  });
  expect(code, stderr).toBe(0);
  const { stdout } = await cli('logs', record.id, ...results);
  expect(stdout.slice(0, 49)).toBe('score 2\na b.txt\nrepo\nz.txt\nfrom s3\nfrom disk\n1\n2\n');
  expect(stdout.split('\n')).toHaveLength(2_000_007);
  expect(JSON.parse((await cli('list', '--json', ...results)).stdout)).toMatchObject([
    { id: record.id, status: 'succeeded' },
  ]);
});
