import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { fileUrl } from '../../lib/addons/addon.ts';
import { ADDONS } from '../../lib/addons/addons.ts';
import { KINDS } from '../../lib/jobs/kinds.ts';
import { nodeLabels, nodeTaint } from '../../lib/jobs/placement.ts';
import { ON_P5, objectOf, planOf, podsIn, render, SAMPLES, template } from '../jobs/samples.ts';
import { describeShared, shared } from '../shared.ts';

const inferred = async (...args) => (await planOf(...args)).addons.map(({ name }) => name).sort();
const on = (instanceType) => ({ cluster: { nodes: { instanceType } } });

describe.each(Object.entries(ADDONS))('add-on %s', (name, { version, download, objects, provides }) => {
  it('is pinned', () => {
    expect(version).toMatch(/^\d+(\.\d+)+$/);
    if (download) {
      expect(download.commit).toMatch(/^[0-9a-f]{40}$/);
      for (const sha256 of Object.values(download.files)) expect(sha256).toMatch(/^[0-9a-f]{64}$/);
    } else expect(podsIn(objects([]))[0].spec.containers[0].image).toMatch(new RegExp(`:v?${version}$`));
  });

  it('is a device plugin, or an operator that a kind needs and whose presence can be seen', () => {
    const needed = Object.values(KINDS).some(({ addons }) => addons.includes(name));
    expect([needed, provides !== undefined]).toEqual(Array(2).fill(!name.endsWith('-device-plugin')));
  });
});

describe('inference', () => {
  it('adds nothing to a plain job on CPUs', async () => {
    expect(await inferred({ replicas: 2 }, on('c7i.2xlarge'))).toEqual([]);
  });

  it('gives GPU nodes the device plugin and no driver installer (field failure 15)', async () => {
    expect(await inferred({}, on('g6.12xlarge'))).toEqual(['nvidia-device-plugin']);
    expect(await inferred({ replicas: 2 }, ON_P5)).toEqual(['efa-device-plugin', 'nvidia-device-plugin']);
    expect(await inferred({}, on('trn1.32xlarge'))).toEqual(['neuron-device-plugin']);
  });

  it('adds Volcano for a manifest of another kind that it is to schedule', async () => {
    const job = objectOf('job', { template: template({}, { schedulerName: 'volcano' }) });
    expect(await inferred({ objects: [job] })).toEqual(['volcano']);
    const [runtime, trainJob] = (await render(SAMPLES.trainjob)).objects;
    runtime.spec.podGroupPolicy = { volcano: {} };
    expect(await inferred({ objects: [runtime, trainJob] })).toEqual(['jobset', 'trainer', 'volcano']);
  });

  it('names each operator once, and no device plugin on an existing cluster', async () => {
    expect(await inferred(Object.values(SAMPLES))).toEqual([
      'jobset',
      'mpi-operator',
      'trainer',
      'training-operator',
      'volcano',
    ]);
  });
});

async function reaches(pod, instanceType, experiment = { replicas: 2 }) {
  const [pool] = (await planOf(experiment, on(instanceType))).pools;
  const selected = Object.entries(pod.spec.nodeSelector).every(([key, value]) => nodeLabels(pool)[key] === value);
  return selected && pod.spec.tolerations.some(({ key }) => key === nodeTaint(pool).key);
}
const reach = (pod) => Promise.all(['p5.48xlarge', 'trn1.32xlarge', 'c7i.2xlarge'].map((type) => reaches(pod, type)));

it('runs the EFA and Neuron plugins on the nodes that have the device, and on no others', async () => {
  expect(await reach(podsIn(ADDONS['efa-device-plugin'].objects([]))[0])).toEqual([true, true, false]);
  expect(await reach(podsIn(ADDONS['neuron-device-plugin'].objects([]))[0])).toEqual([false, true, false]);
});

it('finds a file on a mirror under its upstream host and path', () => {
  const download = { repository: 'a/b', commit: 'c' };
  expect(fileUrl(download, 'd.yaml')).toBe('https://raw.githubusercontent.com/a/b/c/d.yaml');
  expect(fileUrl(download, 'd.yaml', 'http://mirror/files/')).toBe(
    'http://mirror/files/raw.githubusercontent.com/a/b/c/d.yaml',
  );
});

describeShared('NVIDIA’s own manifest', () => {
  it('becomes a plugin for GPU nodes only, which leaves EFA’s devices alone (field failure 15)', async () => {
    const upstream = parse(readFileSync(shared('upstream/manifests/nvidia-device-plugin.yml'), 'utf8'));
    const [pod, ...others] = podsIn(ADDONS['nvidia-device-plugin'].objects([upstream]));
    expect(others).toEqual([]);
    expect(await reach(pod)).toEqual([true, false, false]);
    expect(pod.spec.containers).toMatchObject([
      { image: 'nvcr.io/nvidia/k8s-device-plugin:v0.20.0', env: [{ name: 'MOFED_ENABLED', value: 'false' }] },
    ]);
  });
});
