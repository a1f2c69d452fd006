import { hasEnded, mismatch } from './scheduler.ts';
import { coalesced } from './store.ts';

const INDEX = 'batch.kubernetes.io/job-completion-index';
const NODE = 'simulation/node';
const DAEMON_TOLERATIONS = ['not-ready', 'unreachable', 'unschedulable'].map((name) => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
}));

const isReady = (pod) => pod.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
const isLive = (pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp;

/** The controllers of Jobs, DaemonSets, Deployments, StatefulSets and claims. */
export function startControllers(cluster) {
  const { store } = cluster;
  /** The pods of each Job that have ended, which count even after they are deleted. */
  const outcomes = new Map();

  function spawn(owner, name, { labels, annotations, spec } = {}) {
    const { apiVersion, kind, metadata } = owner;
    const { template } = owner.spec;
    try {
      return cluster.create({
        ...{ apiVersion: 'v1', kind: 'Pod', spec: { ...template.spec, ...spec } },
        metadata: {
          ...{ name: `${name}-${store.suffix()}`, namespace: metadata.namespace },
          labels: { ...template.metadata?.labels, ...labels },
          annotations: { ...template.metadata?.annotations, ...annotations },
          ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }],
        },
      });
    } catch (error) {
      store.record(owner, 'Warning', 'FailedCreate', `Error creating: ${error.message}`);
    }
  }

  function report(owner, status) {
    const stored = store.fresh(owner).status ?? {};
    if (Object.entries(status).some(([field, value]) => stored[field] !== value)) store.setStatus(owner, status);
  }

  const conditions = (types, more) =>
    types.map((type) => ({ type, status: 'True', lastTransitionTime: store.time(), ...more }));

  function job(owner, pods) {
    if (owner.status?.conditions || owner.spec.suspend) return;
    const { name, uid } = owner.metadata;
    const { parallelism = 1, completions = parallelism, backoffLimit = 6, completionMode } = owner.spec;
    const ended = [...(outcomes.get(uid)?.values() ?? [])];
    const done = ended.filter((pod) => pod.status.phase === 'Succeeded');
    const live = pods.filter(isLive);
    const status = { succeeded: done.length || undefined, failed: ended.length - done.length || undefined };
    if (status.failed > backoffLimit) {
      const why = { reason: 'BackoffLimitExceeded', message: 'Job has reached the specified backoff limit' };
      report(owner, { ...status, active: undefined, conditions: conditions(['FailureTarget', 'Failed'], why) });
      for (const pod of live) cluster.delete(pod);
      return;
    }
    if (done.length >= completions) {
      const complete = conditions(['SuccessCriteriaMet', 'Complete'], { reason: 'CompletionsReached' });
      return report(owner, { ...status, active: undefined, completionTime: store.time(), conditions: complete });
    }
    const taken = new Set([...done, ...live].map((pod) => pod.metadata.annotations[INDEX]));
    const labels = {
      'batch.kubernetes.io/job-name': name,
      'batch.kubernetes.io/controller-uid': uid,
      'job-name': name,
    };
    let active = live.length;
    for (let index = 0; active < Math.min(parallelism, completions - done.length); index++) {
      if (taken.has(String(index))) continue;
      const indexed = { [INDEX]: String(index) };
      const pod =
        completionMode === 'Indexed'
          ? spawn(owner, `${name}-${index}`, { labels: { ...labels, ...indexed }, annotations: indexed })
          : spawn(owner, name, { labels });
      if (!pod) break;
      active++;
    }
    report(owner, { ...status, active, startTime: owner.status?.startTime ?? store.time() });
  }

  function daemonSet(owner, pods) {
    const { spec } = owner.spec.template;
    const tolerations = [...(spec.tolerations ?? []), ...DAEMON_TOLERATIONS];
    const nodes = store.all('Node').filter((node) => !mismatch({ ...spec, tolerations }, node));
    const served = new Set(pods.map((pod) => pod.metadata.annotations[NODE]));
    for (const { name } of nodes.map((node) => node.metadata).filter((node) => !served.has(node.name))) {
      spawn(owner, owner.metadata.name, { annotations: { [NODE]: name }, spec: { tolerations, nodeName: name } });
    }
    const [all, ready] = [nodes.length, pods.filter(isReady).length];
    report(owner, {
      ...{ desiredNumberScheduled: all, currentNumberScheduled: all, updatedNumberScheduled: all },
      ...{ numberReady: ready, numberAvailable: ready, observedGeneration: owner.metadata.generation },
    });
  }

  function replicaSet(owner, pods) {
    const { replicas = 1 } = owner.spec;
    for (let count = pods.filter(isLive).length; count < replicas; count++) spawn(owner, owner.metadata.name);
    const ready = pods.filter(isReady).length || undefined;
    const { generation } = owner.metadata;
    if (owner.status?.observedGeneration === generation && owner.status.readyReplicas === ready) return;
    store.setStatus(owner, {
      ...{ replicas, updatedReplicas: replicas, readyReplicas: ready, availableReplicas: ready },
      observedGeneration: generation,
      conditions: conditions(['Available'], { status: (ready ?? 0) >= replicas ? 'True' : 'False' }),
    });
  }

  const controllers = {
    'Job.batch': job,
    'DaemonSet.apps': daemonSet,
    'Deployment.apps': replicaSet,
    'StatefulSet.apps': replicaSet,
  };
  const reconcile = coalesced((key) => {
    const [type, namespace, name] = key.split(' ');
    const owner = store.get(type, namespace, name);
    if (owner) controllers[type](owner, store.ownedBy(owner));
  });
  const revisit = (type, { metadata }) => reconcile(`${type} ${metadata.namespace} ${metadata.name}`);

  for (const type of Object.keys(controllers)) {
    const generations = new Map();
    store.on(type, (owner, deleted) => {
      const { uid, generation } = owner.metadata;
      if (generations.get(uid) !== generation) revisit(type, owner);
      generations.set(uid, generation);
      if (deleted) for (const known of [generations, outcomes]) known.delete(uid);
    });
    store.on('ServiceAccount', () => {
      for (const owner of store.all(type)) revisit(type, owner);
    });
  }
  store.on('Node', () => {
    for (const owner of store.all('DaemonSet.apps')) revisit('DaemonSet.apps', owner);
  });
  store.on('Pod', (pod, deleted) => {
    const [owner] = pod.metadata.ownerReferences ?? [];
    const type = `${owner?.kind}.${owner?.apiVersion.split('/')[0]}`;
    if (!controllers[type] || store.get(type, pod.metadata.namespace, owner.name)?.metadata.uid !== owner.uid) return;
    if (type === 'Job.batch' && (deleted || !isLive(pod))) {
      if (!outcomes.has(owner.uid)) outcomes.set(owner.uid, new Map());
      outcomes.get(owner.uid).set(pod.metadata.uid, pod);
    }
    reconcile(`${type} ${pod.metadata.namespace} ${owner.name}`);
  });

  const bindClaims = coalesced(() => {
    for (const claim of store.all('PersistentVolumeClaim')) {
      const volume = store.get('PersistentVolume', undefined, claim.spec.volumeName);
      if (!volume || claim.status?.phase === 'Bound') continue;
      for (const object of [volume, claim]) store.setStatus(object, { phase: 'Bound' });
    }
  });
  for (const type of ['PersistentVolume', 'PersistentVolumeClaim']) store.on(type, () => bindClaims());
}
