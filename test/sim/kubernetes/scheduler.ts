import { matchesLabels, meets } from './selectors.ts';
import { coalesced } from './store.ts';

const UNITS = { '': 1, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

function amount(quantity = 0) {
  const [, number, unit] = /^([\d.]+)(\D*)$/.exec(String(quantity));
  return Number(number) * UNITS[unit];
}

const knownRequests = new WeakMap();

function requestsOf(spec) {
  if (!knownRequests.has(spec)) {
    const requests = { pods: 1 };
    const sidecars = (spec.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === 'Always');
    for (const { resources } of [...spec.containers, ...sidecars]) {
      for (const [name, quantity] of Object.entries({ ...resources?.limits, ...resources?.requests })) {
        requests[name] = (requests[name] ?? 0) + amount(quantity);
      }
    }
    knownRequests.set(spec, Object.entries(requests));
  }
  return knownRequests.get(spec);
}

const tolerates = (toleration, taint) =>
  (!toleration.effect || toleration.effect === taint.effect) &&
  (!toleration.key || toleration.key === taint.key) &&
  (toleration.operator === 'Exists' || (toleration.value ?? '') === (taint.value ?? ''));

/** Why a pod may not be on a node, whatever else runs there. */
export function mismatch({ nodeSelector, affinity, tolerations = [] }, node) {
  const { name, labels } = node.metadata;
  const taint = node.spec.taints?.find(
    (each) => each.effect !== 'PreferNoSchedule' && !tolerations.some((toleration) => tolerates(toleration, each)),
  );
  if (taint) return `node(s) had untolerated taint {${taint.key}: ${taint.value ?? ''}}`;
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const holds = (term) => matchesLabels(term, labels) && (term.matchFields ?? []).every((field) => meets(field, name));
  if (!matchesLabels({ matchLabels: nodeSelector }, labels) || !terms.some(holds)) {
    return "node(s) didn't match Pod's node affinity/selector";
  }
}

function crowded(pod, node, { pods, used }) {
  const short = requestsOf(pod.spec).find(
    ([name, need]) => need + (used[name] ?? 0) > amount(node.status.allocatable[name]),
  );
  if (short) return short[0] === 'pods' ? 'Too many pods' : `Insufficient ${short[0]}`;
  const shunned = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const beside = pods.filter((other) => other.metadata.namespace === pod.metadata.namespace);
  if (
    shunned.some(({ labelSelector }) => beside.some((other) => matchesLabels(labelSelector, other.metadata.labels)))
  ) {
    return "node(s) didn't match pod anti-affinity rules";
  }
}

export const hasEnded = (pod) => pod.status.phase === 'Succeeded' || pod.status.phase === 'Failed';

/** Binds each pending pod to the emptiest node that fits it, or says why none does. */
export function startScheduler(store) {
  const pending = new Map();

  function occupy(load, pod) {
    load.pods.push(pod);
    for (const [name, need] of requestsOf(pod.spec)) load.used[name] = (load.used[name] ?? 0) + need;
  }

  function refuse(pod, why) {
    const message = `0/${store.all('Node').length} nodes are available: ${why}.`;
    if (pod.status.conditions?.[0]?.message === message) return;
    const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message };
    const lastTransitionTime = pod.status.conditions?.[0]?.lastTransitionTime ?? store.time();
    store.setStatus(pod, { conditions: [{ ...condition, lastTransitionTime }] });
    store.record(pod, 'Warning', 'FailedScheduling', message);
  }

  function place(pod, nodes, loads) {
    for (const { persistentVolumeClaim: claim } of pod.spec.volumes ?? []) {
      const found = claim && store.get('PersistentVolumeClaim', pod.metadata.namespace, claim.claimName);
      if (claim && !found) return refuse(pod, `persistentvolumeclaim "${claim.claimName}" not found`);
      if (claim && found.status?.phase !== 'Bound')
        return refuse(pod, 'pod has unbound immediate PersistentVolumeClaims');
    }
    const reasons = {};
    let best = null;
    for (const node of nodes) {
      const load = loads.get(node.metadata.name);
      const reason = mismatch(pod.spec, node) ?? crowded(pod, node, load);
      if (reason) reasons[reason] = (reasons[reason] ?? 0) + 1;
      else if (!best || load.pods.length < best.load.pods.length) best = { node, load };
    }
    if (!best)
      return refuse(
        pod,
        Object.entries(reasons)
          .map(([reason, count]) => `${count} ${reason}`)
          .join(', '),
      );
    occupy(best.load, store.put({ ...pod, spec: { ...pod.spec, nodeName: best.node.metadata.name } }));
  }

  const schedule = coalesced(() => {
    if (pending.size === 0) return;
    const nodes = store.all('Node');
    const loads = new Map(nodes.map((node) => [node.metadata.name, { pods: [], used: {} }]));
    for (const pod of store.all('Pod')) {
      if (loads.has(pod.spec.nodeName) && !hasEnded(pod)) occupy(loads.get(pod.spec.nodeName), pod);
    }
    for (const pod of [...pending.values()]) place(pod, nodes, loads);
  });

  store.on('Pod', (pod, deleted) => {
    const isNew = !pod.spec.nodeName && !pending.has(pod.metadata.uid);
    if (deleted || pod.spec.nodeName) pending.delete(pod.metadata.uid);
    else pending.set(pod.metadata.uid, pod);
    if (isNew || deleted || hasEnded(pod)) schedule();
  });
  for (const type of ['Node', 'PersistentVolumeClaim']) store.on(type, () => schedule());
}
