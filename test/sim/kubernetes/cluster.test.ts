import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { VirtualClock } from '../clock.ts';
import { Cloud } from '../cloud.ts';
import { kubeApi } from './api.ts';
import { Cluster } from './cluster.ts';
import { Workloads } from './workloads.ts';

const GPU = 'nvidia.com/gpu';
const PODS = { apiVersion: 'v1', kind: 'Pod', namespace: 'default', labelSelector: 'job-name' };

/** A GPU node joins after 100 s, and its plugin was installed at the start. */
async function cluster() {
  const clock = new VirtualClock(0);
  const workloads = new Workloads({ clock });
  workloads.imageGB = (image) => (image === 'big' ? 10 : 0);
  const made = new Cluster({ clock, workloads, seconds: { addonReady: 90, imagePullPerGB: 15, podStart: 1 } });
  const api = kubeApi({ cloud: new Cloud({ clock }), caller: { unseen: true }, reach: () => made });
  const template = { spec: { containers: [{ name: 'plugin', image: 'nvcr.io/nvidia/k8s-device-plugin:1' }] } };
  await api.apply({ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name: 'plugin' }, spec: { template } });
  clock.after(100_000, () => made.nodes.add({ name: 'gpu', allocatable: { pods: '9' }, devices: { [GPU]: 1 } }));
  const launch = (name, script) => {
    const main = { name: 'main', image: 'big', command: ['sh', '-c', script], resources: { limits: { [GPU]: 1 } } };
    const spec = { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers: [main] } } };
    return api.apply({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec });
  };
  return { clock, workloads, api, launch, nodes: made.nodes };
}

test('a pod waits for the node, the plugin, one pull and a free GPU', async () => {
  const { clock, workloads, api, launch } = await cluster();
  await Promise.all([launch('a', 'sleep 10'), launch('b', 'exit 3')]);
  await clock.sleep(150_000);
  expect((await api.list(PODS))[0].status.conditions[0].message).toContain(`1 Insufficient ${GPU}`);
  await clock.sleep(300_000);
  expect(workloads.started.map(({ at }) => at / 1000)).toEqual([100 + 90 + 150 + 1, 341 + 10 + 1]);
  const jobs = await api.list({ apiVersion: 'batch/v1', kind: 'Job' });
  expect(jobs.map(({ status }) => status.conditions.at(-1).type)).toEqual(['Complete', 'Failed']);
});

test('a log is followed to its end, and breaks off with its node', async () => {
  const { clock, api, launch, nodes } = await cluster();
  await launch('a', 'echo one; sleep 10; echo two');
  await launch('b', 'sleep 1000');
  const follow = async ({ metadata }) =>
    text(
      await api.logs(
        { namespace: 'default', pod: metadata.name, container: 'main' },
        { follow: true, timestamps: true },
      ),
    );
  await clock.sleep(345_000);
  const [first, second] = await api.list(PODS);
  const [log] = await Promise.all([follow(first), clock.sleep(20_000)]);
  expect(log).toBe('1970-01-01T00:05:41.000000000Z one\n1970-01-01T00:05:51.000000001Z two\n');
  clock.sleep(1000).then(() => nodes.lose('gpu'));
  await expect(follow(second)).rejects.toThrow('unexpected EOF');
  await clock.sleep(60_000);
  expect(await api.list(PODS)).toEqual([]);
});
