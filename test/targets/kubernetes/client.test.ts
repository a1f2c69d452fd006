import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../../lib/targets/kubernetes/client.ts';

const PODS = { apiVersion: 'v1', kind: 'Pod', namespace: 'ns' };
const pod = (name, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });

function useKubeconfig(text) {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-test-'));
  writeFileSync(join(folder, 'config'), text);
  vi.stubEnv('KUBECONFIG', join(folder, 'config'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
}

/** An API server that gives `answers` in turn: each a status, a body or its lines, and headers. */
async function serve(answers) {
  const seen = { urls: [], connections: 0, sleeps: [] };
  const server = createServer((request, response) => {
    if (request.url === '/api/v1')
      return response.end('{"resources":[{"name":"pods","kind":"Pod","namespaced":true}]}');
    seen.urls.push(request.url);
    const [status, body, headers] = answers.shift();
    response.writeHead(status, headers).end(
      [body]
        .flat()
        .map((line) => `${JSON.stringify(line)}\n`)
        .join(''),
    );
  });
  server.on('connection', () => seen.connections++).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const contexts = [{ name: 'test', context: { cluster: 'test', user: 'test' } }];
  useKubeconfig(JSON.stringify({ clusters: [{ name: 'test', cluster }], contexts, 'current-context': 'test' }));
  const clock = { now: () => seen.sleeps.reduce((sum, ms) => sum + ms, 0), sleep: async (ms) => seen.sleeps.push(ms) };
  return { api: await connect({ type: 'kubeconfig' }, clock), seen };
}

describe('the Kubernetes client', () => {
  it('reads every page over one connection, waiting as long as a 429 asks', async () => {
    const { api, seen } = await serve([
      [200, { items: [pod('a')], metadata: { continue: 'next' } }],
      [429, { message: 'too many requests' }, { 'retry-after': '3' }],
      [200, { items: [pod('b')], metadata: {} }],
    ]);
    expect(await api.list(PODS)).toMatchObject([{ kind: 'Pod', ...pod('a') }, pod('b')]);
    expect(seen).toMatchObject({ connections: 1, sleeps: [3000] });
    expect(seen.urls[2]).toContain('continue=next');
  });

  it('resumes a watch from its last version, and lists again once that has expired', async () => {
    const { api, seen } = await serve([
      [200, { items: [], metadata: { resourceVersion: '1' } }],
      [
        200,
        [
          { type: 'ADDED', object: pod('a', '2') },
          { type: 'BOOKMARK', object: pod('', '7') },
        ],
      ],
      [503, { message: 'restarting' }],
      [200, { type: 'ERROR', object: { code: 410, message: 'too old' } }],
      [200, { items: [pod('b')], metadata: { resourceVersion: '9' } }],
      [200, { type: 'DELETED', object: pod('b', '10') }],
    ]);
    const types = [];
    for await (const { type } of api.watch(PODS, new AbortController().signal)) {
      if (types.push(type) === 4) break;
    }
    expect(types).toEqual(['listed', 'changed', 'listed', 'deleted']);
    expect(seen.urls.map((url) => /resourceVersion=(\d+)/.exec(url)?.[1])).toEqual([
      undefined,
      '1',
      '7',
      '7',
      undefined,
      '9',
    ]);
  });

  it("gives a refusal's status and message, and takes an absent object or kind as no error", async () => {
    const { api } = await serve([
      [403, { message: 'User "me" cannot list pods' }],
      [404, {}],
      [404, {}],
    ]);
    await expect(api.list(PODS)).rejects.toMatchObject({ status: 403, message: 'User "me" cannot list pods' });
    expect(await api.get({ ...PODS, name: 'a' })).toBeUndefined();
    await api.delete({ ...PODS, name: 'a' });
    await expect(api.list({ apiVersion: 'v1', kind: 'Nothing' })).rejects.toMatchObject({ status: 404 });
  });

  it('does not quote a broken kubeconfig, which holds credentials', async () => {
    useKubeconfig('users:\n- token: hunter2hunter2\n   bad: [');
    const error = await connect({ type: 'kubeconfig' }).catch((thrown) => thrown);
    expect(error.message).toContain('cannot read the kubeconfig');
    expect(error.message).not.toContain('hunter2');
  });
});
