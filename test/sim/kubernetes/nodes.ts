import { PodRunner } from './pod-runner.ts';

/** Until the control plane notices, a node that is gone still looks Ready, and still gets pods. */
const NOTICE_MS = 40_000;
/** The kubelet lists its images every 30 s, and reports its status every 10. */
const IMAGE_REPORT_MS = 40_000;
/** By the image of the plugin that advertises them. */
const DEVICE_PLUGINS = [
  ['nvidia.com/gpu', /nvidia\/k8s-device-plugin/],
  ['vpc.amazonaws.com/efa', /efa-k8s-device-plugin/],
  ['aws.amazon.com/neuron', /neuron-device-plugin/],
];

const readiness = (status, time) => ({ conditions: [{ type: 'Ready', status, lastTransitionTime: time }] });

/** A cluster's machines, and the pods that run on them. */
export class Nodes {
  #machines = new Map();
  /** By pod uid. */
  runners = new Map();

  constructor(cluster) {
    Object.assign(this, { cluster, store: cluster.store, clock: cluster.clock });
    this.store.on('Pod', (pod, deleted) => (deleted ? this.#forget(pod) : this.#notice(pod)));
  }

  /** A node joins Ready. `devices` become allocatable when their plugin runs on it. */
  add({ name, providerID, labels, taints, allocatable, devices = {}, gpuModel, nodeInfo }) {
    const pulls = new Map();
    const pull = (image) => {
      if (!pulls.has(image)) pulls.set(image, this.#pull(name, image));
      return pulls.get(image);
    };
    this.#machines.set(name, { devices, gpuModel, pull });
    this.store.put({
      ...{ apiVersion: 'v1', kind: 'Node', spec: { providerID, taints } },
      metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels } },
      status: { allocatable, capacity: allocatable, nodeInfo, ...readiness('True', this.store.time()) },
    });
  }

  /** The machine stops at once. */
  lose(name) {
    if (!this.#machines.delete(name)) return;
    const podsOnIt = () => this.store.all('Pod').filter((pod) => pod.spec.nodeName === name);
    for (const pod of podsOnIt()) this.#forget(pod, 'sever');
    this.clock.after(NOTICE_MS, () => {
      const node = this.store.get('Node', undefined, name);
      if (!node) return;
      this.store.setStatus(node, readiness('Unknown', this.store.time()));
      this.store.remove(node);
      for (const pod of podsOnIt()) {
        const disruption = { reason: 'DeletionByPodGC', message: 'PodGC: node no longer exists' };
        const conditions = [{ type: 'DisruptionTarget', status: 'True', ...disruption }];
        if (pod.status.phase !== 'Succeeded') this.store.setStatus(pod, { phase: 'Failed', conditions });
        this.store.remove(pod);
      }
    });
  }

  isUp(name) {
    return this.#machines.has(name);
  }

  #pull(name, image) {
    const gb = this.cluster.workloads.imageGB(image);
    if (!gb) return Promise.resolve();
    const ms = gb * this.cluster.seconds.imagePullPerGB * 1000;
    this.clock.after(ms + IMAGE_REPORT_MS, () => {
      const node = this.isUp(name) && this.store.get('Node', undefined, name);
      if (!node) return;
      this.store.setStatus(node, { images: [...(node.status.images ?? []), { names: [image], sizeBytes: gb * 1e9 }] });
    });
    return new Promise((resolve) => this.clock.after(ms, resolve));
  }

  #notice(pod) {
    const machine = this.#machines.get(pod.spec.nodeName);
    if (!machine) return;
    const { uid } = pod.metadata;
    if (!this.runners.has(uid)) {
      // Its first status is a change of its own, which comes back here.
      this.runners.set(uid, undefined);
      queueMicrotask(() => this.runners.has(uid) && this.runners.set(uid, new PodRunner(this.cluster, pod, machine)));
    }
    if (pod.status.phase === 'Running') this.#advertise(pod, machine);
  }

  #advertise(pod, { devices }) {
    for (const [resource, plugin] of DEVICE_PLUGINS) {
      if (!devices[resource] || !pod.spec.containers.some(({ image }) => plugin.test(image))) continue;
      const node = this.store.get('Node', undefined, pod.spec.nodeName);
      const allocatable = { ...node.status.allocatable, [resource]: String(devices[resource]) };
      if (!node.status.allocatable[resource]) this.store.setStatus(node, { allocatable, capacity: allocatable });
    }
  }

  #forget(pod, how = 'end') {
    const runner = this.runners.get(pod.metadata.uid);
    this.runners.delete(pod.metadata.uid);
    runner?.halt();
    for (const { log } of runner?.containers.values() ?? []) log?.[how]();
  }
}
