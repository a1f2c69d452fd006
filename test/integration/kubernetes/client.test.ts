import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { placementOf } from '../../../lib/jobs/placement.ts';
import { loadPlan } from '../../../lib/plan/load.ts';
import { connect } from '../../../lib/targets/kubernetes/client.ts';
import { poolAgent } from '../../../lib/targets/kubernetes/pool-agent.ts';
import { IMAGE, kubectl, LAB, ownNamespace, runningPod } from '../cluster.ts';

describe('the client, against a real API server', () => {
  it.skipIf(!LAB)('asks for a token before each request, and waits for access that is still spreading', async () => {
    const namespace = ownNamespace();
    kubectl(['-n', namespace, 'create', 'serviceaccount', 'newcomer']);
    const { clusters, users } = JSON.parse(kubectl(['config', 'view', '--minify', '--flatten', '-o', 'json']));
    const withoutAccess = kubectl(['-n', namespace, 'create', 'token', 'newcomer']).trim();
    const tokens = [withoutAccess, withoutAccess, withoutAccess];
    const { server, 'certificate-authority-data': certificateAuthority } = clusters[0].cluster;
    const token = async () => tokens.pop() ?? users[0].user.token;
    const api = await connect({ type: 'eks', server, certificateAuthority, token });
    expect(await api.list({ apiVersion: 'v1', kind: 'Node' })).toHaveLength(2);
    expect(tokens).toEqual([]);
  });

  it("streams both ways through exec, and fails the stream with a failed command's message", async () => {
    const namespace = ownNamespace();
    await expect
      .poll(() => kubectl(['-n', namespace, 'get', 'serviceaccounts']), { timeout: 30_000 })
      .toContain('default');
    kubectl(['-n', namespace, 'run', 'idle', `--image=${IMAGE}`, '--command', '--', 'sleep', '600']);
    await runningPod(namespace);
    const api = await connect({ type: 'kubeconfig' });
    const container = { namespace, pod: 'idle', container: 'idle' };
    const sent = Buffer.alloc(8 * 2 ** 20, 'eksbench\0');
    const echoed = await buffer(await api.exec(container, ['cat'], { stdin: Readable.from([sent]) }));
    expect(echoed.equals(sent)).toBe(true);
    await expect(text(await api.exec(container, ['cat', '/absent']))).rejects.toThrow('No such file');
  });

  it("accepts a pool's DaemonSet under strict validation", async () => {
    const config = {
      name: 'pool',
      cluster: { nodes: { instanceType: 'g6.2xlarge' } },
      storage: { data: { type: 's3', dataset: 's3://datasets/c4/' } },
      experiments: [{ name: 'cold', image: IMAGE, command: 'true' }],
    };
    const plan = await loadPlan(JSON.stringify(config), {
      file: 'c.json',
      readFile: async () => undefined,
      trigger: 'manual',
    });
    const [trialCase] = plan.cases;
    const context = { plan, case: trialCase, trial: plan.trials[0], runId: 'run', namespace: ownNamespace() };
    const api = await connect({ type: 'kubeconfig' });
    const { spec } = await api.apply(poolAgent({ ...context, placement: placementOf(plan, trialCase) }), {
      dryRun: true,
    });
    expect(spec.template.spec.containers).toMatchObject([
      { name: 'pull-0', image: IMAGE },
      { name: 'cache', image: IMAGE },
    ]);
  });
});
