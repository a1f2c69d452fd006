import fs from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import git from 'isomorphic-git';
import http from 'isomorphic-git/http/node';
import type { Source } from '../plan/plan.ts';
import { InputError, messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { maskText } from '../secrets/mask.ts';

type GitSource = Extract<Source, { type: 'git' }>;

/** A Lambda has no git program, so HTTP is spoken here. */
async function overHttp(
  { url, ref }: GitSource,
  token: string | undefined,
  gitdir: string,
  dir: string,
): Promise<string> {
  const repository = { fs, gitdir, cache: {} };
  await git.init({ ...repository, bare: true });
  await git.addRemote({ ...repository, remote: 'origin', url });
  const onAuth = token === undefined ? undefined : (): object => ({ username: 'x-access-token', password: token });
  const wanted = { ref: ref ?? 'HEAD', remoteRef: ref ?? 'HEAD', remote: 'origin', singleBranch: true, depth: 1 };
  const { fetchHead } = await git.fetch({ ...repository, ...wanted, http, url, onAuth });
  if (!fetchHead) throw new Error('the repository is empty');
  // A tag's own id is not its commit's.
  const { oid } = await git.readCommit({ ...repository, oid: fetchHead });
  await git.checkout({ ...repository, dir, ref: oid, force: true });
  return oid;
}

/** SSH and local repositories need the user's own git and keys. */
async function withProgram(world: World, { url, ref }: GitSource, gitdir: string, dir: string): Promise<string> {
  const run = (...args: string[]): Promise<string> =>
    world.execute('git', args, { GIT_DIR: gitdir, GIT_WORK_TREE: dir, GIT_TERMINAL_PROMPT: '0' });
  await run('init', '--quiet');
  await run('fetch', '--quiet', '--depth=1', '--', url, ref ?? 'HEAD');
  await run('checkout', '--quiet', '--force', '--detach', 'FETCH_HEAD');
  return (await run('rev-parse', 'HEAD')).trim();
}

/** Puts one commit's files in `dir`, and gives its id. */
export async function checkOut(
  world: World,
  source: GitSource,
  token: string | undefined,
  dir: string,
): Promise<string> {
  const gitdir = await mkdtemp(join(tmpdir(), 'eksbench-git-'));
  try {
    await mkdir(dir, { recursive: true });
    return await (/^https?:/i.test(source.url)
      ? overHttp(source, token, gitdir, dir)
      : withProgram(world, source, gitdir, dir));
  } catch (error) {
    const why = maskText(messageOf(error), token ? [token] : []);
    const message = `cannot fetch ${source.ref ?? 'HEAD'} of ${source.url}: ${why}`;
    if (/HTTP Error: (5\d\d|429)|ECONNRESET|ETIMEDOUT|EAI_AGAIN/.test(why)) throw new Error(message);
    const advice = /HTTP Error: 40/.test(why)
      ? 'A private repository needs `token`.'
      : '`ref` is a branch, a tag or a full commit id.';
    throw new InputError(`${message.replace(/\.$/, '')}. ${advice}`);
  } finally {
    await rm(gitdir, { recursive: true, force: true });
  }
}
