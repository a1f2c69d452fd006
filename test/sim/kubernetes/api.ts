import { Readable } from 'node:stream';
import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { copy } from '../copy.ts';
import { isNamespaced } from './admission.ts';
import { selectorOf } from './selectors.ts';
import { typeOf } from './store.ts';

const RECONNECT_MS = 1000;

/** A KubeApi whose every request is a call of the cloud. `reach()` gives the cluster, or throws why it cannot. */
export function kubeApi({ cloud, caller, server, reach }) {
  const isDead = () => caller.clock?.isDead() ?? false;
  const request = (operation, input, effect) =>
    cloud.call({ caller, service: 'Kubernetes', operation, input }, async () => copy(effect(await reach())));

  const namespaceOf = ({ store }, ref, given) => (isNamespaced(store, ref) ? (given ?? 'default') : undefined);

  function placed(cluster, object) {
    const namespace = namespaceOf(cluster, object, object.metadata.namespace);
    return copy({ ...object, metadata: { ...object.metadata, namespace } });
  }

  function find(cluster, ref) {
    try {
      return cluster.store.get(typeOf(ref), namespaceOf(cluster, ref, ref.namespace), ref.name);
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }

  function select({ store }, selection) {
    isNamespaced(store, selection);
    return store.all(typeOf(selection)).filter(selectorOf(selection));
  }

  function containerOf(cluster, { namespace, pod: name, container: containerName }) {
    const pod = cluster.store.get('Pod', namespace, name);
    if (!pod) throw new KubeError(404, `pods "${name}" not found`);
    const runner = cluster.nodes.runners.get(pod.metadata.uid);
    if (!runner && pod.spec.nodeName) throw new KubeError(500, `dial tcp ${pod.spec.nodeName}:10250: i/o timeout`);
    const container = runner?.containers.get(containerName);
    if (!container?.log) throw new KubeError(400, `container "${containerName}" in pod "${name}" is waiting to start`);
    return { runner, container };
  }

  async function* watch(selection, signal) {
    const queue = [];
    let wake = () => {};
    let stop = null;
    const subscribe = (cluster) => {
      const selects = selectorOf(selection);
      queue.splice(0, Infinity, { type: 'listed', objects: select(cluster, selection) });
      stop?.();
      stop = cluster.store.on(typeOf(selection), (object, deleted) => {
        if (isDead()) return stop();
        if (!selects(object)) return;
        queue.push({ type: deleted ? 'deleted' : 'changed', object });
        wake();
      });
    };
    const onAbort = () => wake();
    signal.addEventListener('abort', onAbort);
    try {
      for (let connected = false; !connected && !signal.aborted; ) {
        connected = await request('watch', selection, subscribe).then(
          () => true,
          (error) => {
            if (error.status < 500 && error.status !== 429) throw error;
            return (caller.clock ?? cloud.clock).sleep(RECONNECT_MS, signal);
          },
        );
      }
      while (!signal.aborted) {
        if (queue.length > 0) yield copy(queue.shift());
        else await new Promise((resolve) => (wake = resolve));
      }
    } finally {
      signal.removeEventListener('abort', onAbort);
      stop?.();
    }
  }

  return {
    server,
    context: server,
    version: () => request('version', {}, (cluster) => `v${cluster.version}.0-eks`),
    apply: (object, options) =>
      request(options?.dryRun ? 'dryRun' : 'apply', object, (c) => c.apply(placed(c, object), options?.dryRun)),
    create: (object) => request('create', object, (cluster) => cluster.create(placed(cluster, object))),
    get: (ref) => request('get', ref, (cluster) => find(cluster, ref)),
    list: (selection) => request('list', selection, (cluster) => select(cluster, selection)),
    watch,
    delete: (ref, options) =>
      request('delete', ref, (cluster) => {
        const object = find(cluster, ref);
        if (object) cluster.delete(object, options?.graceSeconds);
      }),
    deleteAll: (selection, options) =>
      request('deleteAll', selection, (cluster) => {
        for (const object of select(cluster, selection)) cluster.delete(object, options?.graceSeconds);
      }),
    logs: (ref, options) =>
      request('logs', ref, (cluster) => {
        const { log, previousLog } = containerOf(cluster, ref).container;
        if (options.previous && !previousLog) throw new KubeError(400, 'previous terminated container not found');
        return (options.previous ? previousLog : log).read(options, isDead);
      }),
    nodeLog: (node, path) =>
      request('nodeLog', { node, path }, () => {
        if (!path.endsWith('/')) throw new KubeError(404, 'No log is ever rotated here');
        return Readable.from([]);
      }),
    exec: (ref, command, options = {}) =>
      request('exec', { ...ref, command }, (cluster) => {
        const { runner, container } = containerOf(cluster, ref);
        if (!container.state.running) throw new KubeError(500, `container not found ("${ref.container}")`);
        return cluster.workloads.exec(runner, container, command, options);
      }),
  };
}
