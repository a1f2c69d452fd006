import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { Cluster } from './cluster.ts';

const CONNECT_TIMEOUT_MS = 10_000;

/** What is left for pods once the kernel and the kubelet have taken their share. */
function allocatableOf({ vcpus, memoryMiB, efa }) {
  const reservedCpu = 70 + Math.min(Math.max(vcpus - 2, 0), 2) * 5 + Math.max(vcpus - 4, 0) * 2.5;
  const hugePagesMiB = efa > 0 ? 5128 * 2 : 0;
  return {
    cpu: `${Math.floor(vcpus * 1000 - reservedCpu)}m`,
    memory: `${Math.floor(memoryMiB * 0.96) - 700 - hugePagesMiB}Mi`,
    'hugepages-2Mi': `${hugePagesMiB}Mi`,
    'ephemeral-storage': '180Gi',
    pods: '110',
  };
}

/** Keeps an in-memory Kubernetes in step with each simulated EKS cluster. */
export function eksClusters({ clock, compute, workloads }) {
  const clusters = new Map();
  const instanceIds = new Map();
  const volumeProblem = (id, node) => compute.mountProblem(id, instanceIds.get(node));

  compute.on('cluster-active', ({ name, version }) => {
    clusters.set(name, new Cluster({ clock, seconds: compute.seconds, workloads, version, volumeProblem }));
  });
  compute.on('addon-created', ({ cluster, name }) => clusters.get(cluster)?.addAddon(name));
  compute.on('node-left', ({ cluster, name }) => clusters.get(cluster)?.nodes.lose(name));
  compute.on('node-joined', (node) => {
    const cluster = clusters.get(node.cluster);
    instanceIds.set(node.name, node.instanceId);
    cluster?.nodes.add({
      ...node,
      allocatable: allocatableOf(node),
      devices: {
        'nvidia.com/gpu': node.gpus,
        'aws.amazon.com/neuron': node.neurons,
        'vpc.amazonaws.com/efa': node.efa,
      },
      gpuModel: node.gpus > 0 ? `NVIDIA GPU of ${node.instanceType}` : undefined,
      nodeInfo: { kubeletVersion: `v${cluster.version}.0-eks`, osImage: 'Amazon Linux 2023' },
    });
  });

  /** The cluster at an address, if the network, the token and the access entries all let this caller in. */
  async function reach(server, token, caller) {
    const name = compute.clusterAt(server);
    if (!clusters.has(name) || !compute.admits(name, caller).reachable) {
      await (caller.clock ?? clock).sleep(CONNECT_TIMEOUT_MS);
      throw Object.assign(new Error(`connect ETIMEDOUT ${server}`), { code: 'ETIMEDOUT' });
    }
    let roleArn = '';
    try {
      roleArn = compute.authenticate(name, token);
    } catch (error) {
      throw new KubeError(401, `Unauthorized: ${error.message}`);
    }
    const { authenticated, admin } = compute.admits(name, { ...caller, roleArn });
    if (!authenticated) throw new KubeError(401, 'Unauthorized');
    if (!admin) throw new KubeError(403, `User "${roleArn}" is forbidden`);
    return clusters.get(name);
  }

  return { clusters, reach };
}
