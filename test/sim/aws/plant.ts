import { startMeter } from './bill.ts';
import { addInterface } from './ec2/interfaces.ts';
import { addSecurityGroup } from './ec2/security-groups.ts';
import { addVolume } from './ec2/volumes.ts';
import { operations as efs } from './efs.ts';
import { activate, operations as clusters } from './eks/clusters.ts';
import { operations as nodeGroups, provision } from './eks/node-groups.ts';
import { join, readyNodes } from './eks/nodes.ts';
import { operations as fsx } from './fsx.ts';

const owned = (cluster) => ({ [`kubernetes.io/cluster/${cluster}`]: 'owned' });

/**
 * What a Service of type LoadBalancer makes: `classic` and `network` by the built-in controller, `controller` by the
 * AWS Load Balancer Controller, which tags differently. A rule in the cluster's group then pins the balancer's.
 */
export function plantLoadBalancer(aws, cluster, kind = 'classic') {
  const { vpc, groupId } = aws.clusters.get(cluster);
  const { vpcId, subnetIds } = vpc;
  const name = `a${aws.newUuid().replaceAll('-', '').slice(1)}`;
  const tags = () =>
    kind === 'controller'
      ? { 'elbv2.k8s.aws/cluster': cluster, 'service.k8s.aws/stack': 'default/web' }
      : { ...owned(cluster), 'kubernetes.io/service-name': 'default/web' };
  const groupTags = kind === 'classic' ? owned(cluster) : tags();
  const groups =
    kind === 'network' ? [] : [addSecurityGroup(aws, { name: `k8s-elb-${name}`, vpcId, cluster, tags: groupTags }).id];
  for (const group of groups)
    aws.securityGroups.get(groupId).rules.push({ egress: false, protocol: '-1', group, createdAt: 0 });
  const classic = kind === 'classic';
  const id = classic ? name : aws.arn('elasticloadbalancing', `loadbalancer/net/${name}/${aws.serial}`);
  const meter = startMeter(aws, { type: 'load-balancer', id, tags: tags(), usdPerHour: 0.025 });
  (classic ? aws.classicBalancers : aws.balancers).add({
    id,
    name,
    vpcId,
    subnetIds,
    groups,
    cluster,
    meter,
    tags: tags(),
  });
  addInterface(aws, { subnetId: subnetIds[0], groups, cluster, owner: id, description: `ELB ${name}` });
  if (!classic) {
    const arn = aws.arn('elasticloadbalancing', `targetgroup/k8s-web/${aws.serial}`);
    aws.targetGroups.add({ id: arn, name: 'k8s-web', vpcId, cluster, balancer: id, tags: tags() });
  }
  return id;
}

/** What the EBS CSI driver makes for a claim. It is attached to a node if there is one, and outlives it. */
export function plantVolume(aws, cluster) {
  const node = readyNodes(aws, cluster).at(-1);
  const tags = {
    ...owned(cluster),
    KubernetesCluster: cluster,
    'ebs.csi.aws.com/cluster': 'true',
    'kubernetes.io/created-for/pvc/name': 'data',
  };
  return addVolume(aws, {
    size: 100,
    zone: node?.zone ?? `${aws.region}a`,
    owner: node?.id,
    stays: true,
    cluster,
    tags,
  }).id;
}

function unhurried(aws, make) {
  const { visibilityMs } = aws.settings;
  const failures = aws.failures.splice(0);
  aws.settings.visibilityMs = 0;
  const made = make();
  aws.settings.visibilityMs = visibilityMs;
  aws.failures.push(...failures);
  return made;
}

/** Someone else's working cluster in the same VPC, with one of everything that a careless teardown would take. */
export const plantCluster = (aws, name, { tags, network = aws.network } = {}) =>
  unhurried(aws, () => {
    const roleArn = `arn:aws:iam::${aws.account}:role/bystander`;
    const { subnetIds } = network;
    const logging = { clusterLogging: [{ enabled: true, types: ['api'] }] };
    clusters.CreateCluster(aws, {
      name,
      roleArn,
      tags,
      logging,
      resourcesVpcConfig: { subnetIds: subnetIds.slice(0, 2) },
    });
    const cluster = aws.clusters.get(name);
    activate(aws, cluster);
    const nodes = {
      nodegroupName: 'workers',
      nodeRole: roleArn,
      subnets: subnetIds,
      instanceTypes: ['m5.large'],
      tags,
    };
    nodeGroups.CreateNodegroup(aws, {
      clusterName: name,
      ...nodes,
      scalingConfig: { minSize: 1, maxSize: 1, desiredSize: 1 },
    });
    const group = aws.nodeGroups.get(`${name}/workers`);
    provision(aws, group);
    for (const instance of group.scaling.members) join(aws, instance);
    const cniTags = { 'cluster.k8s.amazonaws.com/name': name, 'node.k8s.amazonaws.com/instance_id': aws.newId('i') };
    addInterface(aws, { subnetId: subnetIds[0], groups: [cluster.groupId], cluster: name, tags: cniTags });
    for (const kind of ['classic', 'network']) plantLoadBalancer(aws, name, kind);
    aws.volumes.get(plantVolume(aws, name)).owner = undefined;
    return name;
  });

/** A user's own file system, ready now, whose security group admits the whole VPC. */
export const addFileSystem = (aws, type, { network = aws.network } = {}) =>
  unhurried(aws, () => {
    const { vpcId, subnetIds } = network;
    const group = addSecurityGroup(aws, { name: `storage-${aws.serial}`, vpcId });
    group.rules.push({ egress: false, protocol: '-1', cidr: aws.vpcs.get(vpcId).cidr, createdAt: 0 });
    if (type === 'fsx') {
      const { FileSystemId } = fsx.CreateFileSystem(aws, {
        FileSystemType: 'LUSTRE',
        FileSystemTypeVersion: '2.15',
        StorageCapacity: 1200,
        SubnetIds: subnetIds.slice(0, 1),
        SecurityGroupIds: [group.id],
        LustreConfiguration: { DeploymentType: 'SCRATCH_2' },
      }).FileSystem;
      aws.lustres.get(FileSystemId).state = 'AVAILABLE';
      return FileSystemId;
    }
    const { FileSystemId } = efs.CreateFileSystem(aws, {});
    aws.fileSystems.get(FileSystemId).state = 'available';
    for (const SubnetId of subnetIds) {
      const { MountTargetId } = efs.CreateMountTarget(aws, { FileSystemId, SubnetId, SecurityGroups: [group.id] });
      aws.mountTargets.get(MountTargetId).state = 'available';
    }
    return FileSystemId;
  });
