import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { listen } from '../../sim/http.ts';
import { kubectl, LAB } from '../cluster.ts';

const KINDS = 'namespaces,persistentvolumes,daemonsets,jobs,pods,services,secrets,serviceaccounts';
const LAB_NODES = ['node1', 'node2'];
const get = (...args) => JSON.parse(kubectl(['get', ...args, '-o', 'json']));
const objects = () => get(KINDS, '-A').items.map(({ kind, metadata }) => ({ kind, ...metadata }));

/** What DescribeCluster is to answer. */
export function labEndpoint() {
  const { cluster } = JSON.parse(kubectl(['config', 'view', '--flatten', '--minify', '-o', 'json'])).clusters[0];
  return { server: cluster.server, certificateAuthority: cluster['certificate-authority-data'] };
}

/** A provider id can be set only once, so the Node is made anew. Its kubelet carries on. */
function replaceNode({ metadata: { name, labels, annotations }, spec, status }) {
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name, labels, annotations }, spec, status };
  kubectl(['delete', 'node', name]);
  kubectl(['create', '-f', '-'], JSON.stringify(node));
}

/** Plays aws-iam-authenticator for the lab's API server. `reviews` holds each decision. */
async function authenticator(compute, server, callerOf) {
  const reviews = [];
  const decide = (token) => {
    const cluster = compute.clusterAt(server);
    const roleArn = compute.authenticate(cluster, token);
    const { reachable, authenticated, admin } = compute.admits(cluster, callerOf(roleArn));
    if (!reachable || !authenticated)
      throw new Error(`${roleArn} ${reachable ? 'has no access entry' : 'has no route'}`);
    return { authenticated, user: { username: roleArn, groups: admin ? ['system:masters'] : [] } };
  };
  const socket = join(LAB, 'authn.sock');
  rmSync(socket, { force: true });
  const { close } = await listen((_, body) => {
    const { apiVersion, kind, spec } = JSON.parse(body);
    try {
      reviews.push({ token: spec.token, ...decide(spec.token) });
    } catch (error) {
      reviews.push({ token: spec.token, authenticated: false, error: error.message });
    }
    const { token: _token, ...status } = reviews.at(-1);
    return { headers: { 'content-type': 'application/json' }, body: JSON.stringify({ apiVersion, kind, status }) };
  }, socket);
  onTestFinished(close);
  return reviews;
}

/**
 * Makes the lab stand for the simulated EKS cluster: a pool's instances join as its two nodes, and deleting the
 * cluster takes with it whatever was made in it.
 */
export async function standInForEks(compute, callerOf) {
  const { server } = labEndpoint();
  const standing = new Set(objects().map(({ uid }) => uid));
  const originals = LAB_NODES.map((name) => get('node', name));
  const free = [...originals];
  const lab = {
    reviews: await authenticator(compute, server, callerOf),
    /** What the cluster held when it was deleted. */
    heldAtTheEnd: undefined,
    added: () => objects().filter(({ uid }) => !standing.has(uid)),
    /** Resolves once a deleted cluster's contents are gone. */
    emptied: Promise.resolve(),
  };

  compute.on('node-joined', ({ labels, taints, providerID }) => {
    // The lab's own DNS runs outside any node, so the system node needs no counterpart.
    if (taints.length === 0) return;
    const { metadata, spec, status } = get('node', free.shift().metadata.name);
    replaceNode({
      metadata: { ...metadata, labels: { ...labels, ...metadata.labels } },
      spec: { ...spec, providerID, taints },
      status,
    });
  });

  const wipe = (held) => {
    const outermost = held.filter(
      ({ namespace, ownerReferences }) =>
        !ownerReferences && !held.some((it) => it.kind === 'Namespace' && it.name === namespace),
    );
    const remove = ({ kind, name, namespace = 'default' }) =>
      promisify(execFile)('kubectl', [
        'delete',
        kind,
        name,
        '-n',
        namespace,
        '--ignore-not-found',
        '--cascade=foreground',
        '--timeout=120s',
      ]);
    return Promise.all(outermost.map(remove));
  };
  compute.on('cluster-deleted', () => {
    lab.heldAtTheEnd = lab.added();
    lab.emptied = wipe(lab.heldAtTheEnd);
  });
  onTestFinished(async () => {
    await wipe(lab.added());
    for (const original of originals.filter((node) => !free.includes(node))) {
      replaceNode({ ...original, status: get('node', original.metadata.name).status });
    }
  });
  return lab;
}
