import { dnsName, isUp } from '../ec2/instances.ts';
import { addInterface } from '../ec2/interfaces.ts';
import { carriesEfa } from '../ec2/security-groups.ts';
import { bootSeconds } from '../model.ts';
import { reaches } from './access.ts';
import { startAddons } from './addons.ts';

export const EFFECTS = { NO_SCHEDULE: 'NoSchedule', NO_EXECUTE: 'NoExecute', PREFER_NO_SCHEDULE: 'PreferNoSchedule' };

export const readyNodes = (aws, cluster) => aws.instances.all((it) => it.cluster === cluster && it.node && isUp(it));

/** EKS adds nothing to the user data of a custom AMI, so that must name the cluster in full. */
function knowsCluster(instance, cluster) {
  if (!instance.data.ImageId) return true;
  const text = Buffer.from(instance.data.UserData ?? '', 'base64').toString();
  return [cluster.id, cluster.endpoint, cluster.authority, cluster.serviceCidr].every((part) => text.includes(part));
}

const hasNetworking = (aws, cluster) =>
  cluster.bootstrapped || ['vpc-cni', 'kube-proxy'].every((name) => aws.addons.has(`${cluster.id}/${name}`));

function describeNode(aws, instance) {
  const { type, zone, nodeGroup, image } = instance;
  const name = dnsName(aws, instance);
  const devices = (kind) =>
    type.accelerator?.kind === kind && (image.driver ?? kind) === kind ? type.accelerator.count : 0;
  const efas = instance.interfaces.filter((it) => it.kind.startsWith('efa'));
  return {
    cluster: instance.cluster,
    name,
    instanceId: instance.id,
    providerID: `aws:///${zone}/${instance.id}`,
    instanceType: type.name,
    zone,
    nodegroup: nodeGroup.name,
    ami: image.id,
    labels: {
      ...nodeGroup.labels,
      'kubernetes.io/hostname': name,
      'kubernetes.io/os': 'linux',
      'kubernetes.io/arch': type.arch === 'arm64' ? 'arm64' : 'amd64',
      'node.kubernetes.io/instance-type': type.name,
      'topology.kubernetes.io/region': aws.region,
      'topology.kubernetes.io/zone': zone,
      'eks.amazonaws.com/nodegroup': nodeGroup.name,
      'eks.amazonaws.com/nodegroup-image': image.id,
      'eks.amazonaws.com/capacityType': nodeGroup.capacityType,
      ...(devices('nvidia') && Number(nodeGroup.version) >= 1.35 ? { 'nvidia.com/gpu.present': 'true' } : {}),
    },
    taints: nodeGroup.taints.map((taint) => ({ ...taint, effect: EFFECTS[taint.effect] })),
    vcpus: type.vcpus,
    memoryMiB: type.memoryMiB,
    gpus: devices('nvidia'),
    neurons: devices('neuron'),
    efa: efas.length,
    efaConnected: efas.length > 0 && efas.every((it) => carriesEfa(aws, it.groups)),
  };
}

/** The CNI's interface takes the primary one's groups, and no tag from the launch template. */
function addCniInterface(aws, instance) {
  const { id, cluster, subnetId, groups } = instance;
  const extra = aws.addons.get(`${cluster}/vpc-cni`)?.values.env?.ADDITIONAL_ENI_TAGS;
  const tags = {
    ...(extra && JSON.parse(extra)),
    'cluster.k8s.amazonaws.com/name': cluster,
    'node.k8s.amazonaws.com/instance_id': id,
    'node.k8s.amazonaws.com/createdAt': new Date(aws.clock.now()).toISOString(),
  };
  instance.cniInterface = addInterface(aws, {
    subnetId,
    groups,
    cluster,
    tags,
    owner: id,
    description: `aws-K8S-${id}`,
  });
}

export function join(aws, instance) {
  const cluster = aws.clusters.get(instance.cluster);
  instance.booted = true;
  if (!cluster || !isUp(instance) || instance.node || instance.broken) return;
  if (!knowsCluster(instance, cluster) || !hasNetworking(aws, cluster)) return;
  if (!reaches(aws, cluster, { inVpc: true, securityGroupIds: instance.groups })) return;
  instance.node = describeNode(aws, instance);
  addCniInterface(aws, instance);
  aws.events.emit('node-joined', instance.node);
  instance.onJoin();
  startAddons(aws, cluster.id);
}

export function joinWaitingNodes(aws, cluster) {
  for (const instance of aws.instances.all((it) => it.cluster === cluster && it.booted)) join(aws, instance);
}

export function boot(aws, instance, nodeGroup, onJoin) {
  Object.assign(instance, { nodeGroup, onJoin, broken: aws.fails('node-join') });
  aws.after(bootSeconds(aws.seconds, instance.type), () => join(aws, instance));
}
