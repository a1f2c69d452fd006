import { RUN_TAG } from '../../../lib/runtime/deployment.ts';
import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { admit } from './admission.ts';
import { startControllers } from './controllers.ts';
import { Nodes } from './nodes.ts';
import { startScheduler } from './scheduler.ts';
import { coalesced, Store, typeOf } from './store.ts';

const NAMESPACE_DELETE_MS = 5000;
const CSI_DRIVERS = {
  'aws-fsx-csi-driver': 'fsx.csi.aws.com',
  'aws-efs-csi-driver': 'efs.csi.aws.com',
  'aws-mountpoint-s3-csi-driver': 's3.csi.aws.com',
};

/** One in-memory Kubernetes cluster. `seconds` is the timing model's, and `volumeProblem(handle, node)` asks AWS. */
export class Cluster {
  /** When each CSI driver was installed. */
  #drivers = new Map();
  #firstNodeAt = Infinity;
  #blocked = new Set();
  #retryBlocked = coalesced(() => {
    for (const retry of [...this.#blocked]) retry();
  });
  #installedAt = new Map();

  constructor({ clock, seconds, workloads, version, volumeProblem }) {
    Object.assign(this, { clock, seconds, workloads, version, volumeProblem, store: new Store(clock) });
    startScheduler(this.store);
    startControllers(this);
    this.nodes = new Nodes(this);
    for (const type of ['Secret', 'ConfigMap']) this.store.on(type, () => this.#retryBlocked());
    this.store.on('Node', () => {
      if (this.#firstNodeAt < Infinity) return;
      this.#firstNodeAt = clock.now();
      clock.after(seconds.addonReady * 1000, this.#retryBlocked);
    });
    for (const name of ['default', 'kube-system'])
      this.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  }

  create(object) {
    const { name, namespace } = object.metadata;
    if (this.store.get(typeOf(object), namespace, name))
      throw new KubeError(409, `${object.kind} "${name}" already exists`);
    return this.apply(object);
  }

  apply(object, dryRun) {
    const existing = this.store.get(typeOf(object), object.metadata.namespace, object.metadata.name);
    admit(this.store, object, existing);
    const changed = !existing || JSON.stringify(existing.spec) !== JSON.stringify(object.spec);
    const generation = (existing?.metadata.generation ?? 0) + Number(changed);
    const metadata = { ...existing?.metadata, ...object.metadata, generation };
    const applied = { ...object, metadata, status: existing?.status ?? firstStatus(object) };
    if (object.stringData) {
      const encoded = Object.entries(object.stringData).map(([key, text]) => [
        key,
        Buffer.from(text).toString('base64'),
      ]);
      Object.assign(applied, { data: { ...object.data, ...Object.fromEntries(encoded) }, stringData: undefined });
    }
    if (dryRun) return applied;
    const stored = this.store.put(applied);
    if (!existing && object.apiVersion === 'apps/v1') this.#installedAt.set(stored.metadata.uid, this.clock.now());
    return stored;
  }

  /** With background propagation. */
  delete(given, graceSeconds) {
    const { store } = this;
    const object = store.fresh(given);
    if (!object) return;
    const mark = () => store.put({ ...object, metadata: { ...object.metadata, deletionTimestamp: store.time() } });
    if (object.kind === 'Namespace') return object.metadata.deletionTimestamp || this.#empty(mark());
    const grace = graceSeconds ?? object.spec?.terminationGracePeriodSeconds ?? 30;
    if (object.kind === 'Pod' && object.spec.nodeName && grace > 0) {
      if (object.metadata.deletionTimestamp) return;
      mark();
      const runner = this.nodes.runners.get(object.metadata.uid);
      if (runner) return runner.terminate(grace, () => store.remove(object));
      // Only its kubelet, or the node's removal, can confirm that it has stopped.
      if (!this.nodes.isUp(object.spec.nodeName) && !/Succeeded|Failed/.test(object.status.phase)) return;
    }
    store.remove(object);
    for (const dependent of store.ownedBy(object)) this.delete(dependent);
  }

  #empty(namespace) {
    const contents = () => this.store.all().filter(({ metadata }) => metadata.namespace === namespace.metadata.name);
    this.store.setStatus(namespace, { phase: 'Terminating' });
    const pass = () => {
      for (const object of contents()) this.delete(object);
      this.clock.after(NAMESPACE_DELETE_MS, () => (contents().length > 0 ? pass() : this.store.remove(namespace)));
    };
    pass();
  }

  /** An EKS add-on was created. */
  addAddon(name) {
    const driver = CSI_DRIVERS[name];
    if (!driver || this.#drivers.has(driver)) return;
    this.#drivers.set(driver, this.clock.now());
    this.apply({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: driver } });
    this.clock.after(this.seconds.addonReady * 1000, this.#retryBlocked);
  }

  #addonReadyAt(installedAt = Infinity) {
    return Math.max(installedAt, this.#firstNodeAt) + this.seconds.addonReady * 1000;
  }

  /** From its images being there to its containers running. An add-on is any workload that no run has labelled. */
  startDelayMs({ metadata }) {
    const installedAt = this.#installedAt.get(metadata.ownerReferences?.[0].uid);
    if (installedAt === undefined || metadata.labels?.[RUN_TAG]) return this.seconds.podStart * 1000;
    return Math.max(0, this.#addonReadyAt(installedAt) - this.clock.now());
  }

  /** Resolves once `problem()` gives none, and reports each new one. */
  until(problem, report) {
    return new Promise((resolve) => {
      let last = '';
      const retry = () => {
        const found = problem();
        if (found && found !== last) report(found);
        last = found;
        if (found) return void this.#blocked.add(retry);
        this.#blocked.delete(retry);
        resolve();
      };
      retry();
    });
  }

  mountProblem({ metadata: { namespace }, spec }) {
    const find = (type, name) => this.store.get(type, namespace, name);
    for (const { name, secret, configMap, persistentVolumeClaim: claim } of spec.volumes ?? []) {
      const failed = (why) => `MountVolume.SetUp failed for volume "${name}" : ${why}`;
      if (secret && !secret.optional && !find('Secret', secret.secretName)) return failed('secret not found');
      if (configMap && !configMap.optional && !find('ConfigMap', configMap.name)) return failed('configmap not found');
      const volumeName = claim && find('PersistentVolumeClaim', claim.claimName)?.spec.volumeName;
      const { driver, volumeHandle } = this.store.get('PersistentVolume', undefined, volumeName)?.spec.csi ?? {};
      if (!driver) continue;
      if (this.#addonReadyAt(this.#drivers.get(driver)) > this.clock.now()) {
        return failed(`driver name ${driver} not found in the list of registered CSI drivers`);
      }
      const refusal = driver !== 's3.csi.aws.com' && this.volumeProblem(volumeHandle, spec.nodeName);
      if (refusal) return failed(refusal);
    }
  }

  envProblem({ metadata: { namespace } }, { env = [] }) {
    for (const { name, key, optional } of env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef ?? [])) {
      const secret = this.store.get('Secret', namespace, name);
      if (optional || secret?.data?.[key] !== undefined) continue;
      return secret ? `couldn't find key ${key} in Secret ${namespace}/${name}` : `secret "${name}" not found`;
    }
  }
}

function firstStatus({ kind }) {
  if (kind === 'CustomResourceDefinition') return { conditions: [{ type: 'Established', status: 'True' }] };
  return { Pod: { phase: 'Pending' }, Namespace: { phase: 'Active' } }[kind];
}
