import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { DEPLOYMENT_TAG } from '../../runtime/deployment.ts';
import { EKS_CLUSTER_TAG } from '../../targets/eks/tags.ts';
import { GUARDDUTY_TAG } from '../../triggers/rules.ts';
import {
  allow,
  anyCluster,
  arns,
  type Conditions,
  deny,
  inClusters,
  namingOurCluster,
  oursOrGone,
  type Resources,
  taggedOurs,
} from './statements.ts';

const having = (tag: string): Conditions => ({ Null: { [`aws:ResourceTag/${tag}`]: 'false' } });
const inOurVpc = ({ vpcId }: Resources): Conditions => ({ ArnEquals: { 'ec2:Vpc': arns('ec2', `vpc/${vpcId}`) } });

export function releaseNodes(resources: Resources): PolicyStatement[] {
  const byEks = namingOurCluster(resources, EKS_CLUSTER_TAG);
  const changes = ['UpdateAutoScalingGroup', 'TerminateInstanceInAutoScalingGroup', 'DeleteLifecycleHook'];
  return [
    allow('ec2', ['DescribeInstances'], '*'),
    allow('ec2', ['TerminateInstances'], '*', taggedOurs(resources)),
    allow('ec2', ['TerminateInstances'], '*', byEks),
    allow('autoscaling', ['DescribeAutoScalingGroups', 'DescribeLifecycleHooks'], '*'),
    allow('autoscaling', changes, '*', byEks),
    // A group that does not exist yet has no ARN of its own for IAM to judge.
    allow('eks', ['DescribeNodegroup'], inClusters(resources, 'cluster', 'nodegroup')),
    allow('eks', ['DeleteNodegroup'], inClusters(resources, 'nodegroup'), oursOrGone(resources)),
  ];
}

function deleteCluster(resources: Resources): PolicyStatement[] {
  const cluster = anyCluster(resources);
  const associations = inClusters(resources, 'podidentityassociation');
  const logGroups = arns('logs', `log-group:/aws/eks/${cluster}`, `log-group:/aws/containerinsights/${cluster}`);
  return [
    allow('eks', ['ListClusters'], '*'),
    allow(
      'eks',
      ['DescribeCluster', 'ListNodegroups', 'ListPodIdentityAssociations'],
      inClusters(resources, 'cluster'),
    ),
    allow('eks', ['DeleteCluster'], inClusters(resources, 'cluster'), taggedOurs(resources)),
    allow('eks', ['DescribePodIdentityAssociation'], associations),
    allow('eks', ['DeletePodIdentityAssociation'], associations, oursOrGone(resources)),
    allow('autoscaling', ['DeleteAutoScalingGroup'], '*', namingOurCluster(resources, EKS_CLUSTER_TAG)),
    allow('logs', ['DescribeLogGroups'], '*'),
    allow('logs', ['DeleteLogGroup'], logGroups),
  ];
}

function deleteRemains(resources: Resources): PolicyStatement[] {
  const kinds = ['NetworkInterface', 'Volume', 'SecurityGroup', 'LaunchTemplate', 'PlacementGroup'];
  const groups = ['DeleteSecurityGroup', 'RevokeSecurityGroupIngress'];
  const balancers = ['DeleteLoadBalancer', 'DeleteTargetGroup'];
  const ofCluster = (tag: string): Conditions => namingOurCluster(resources, tag);
  return [
    allow(
      'ec2',
      kinds.map((kind) => `Describe${kind}s`),
      '*',
    ),
    allow('ec2', [...kinds.map((kind) => `Delete${kind}`), 'RevokeSecurityGroupIngress'], '*', taggedOurs(resources)),
    allow('ec2', ['DeleteLaunchTemplate'], '*', ofCluster(EKS_CLUSTER_TAG)),
    allow('ec2', ['DeleteNetworkInterface'], '*', ofCluster('cluster.k8s.amazonaws.com/name')),
    allow('ec2', ['DeleteVolume'], '*', ofCluster('KubernetesCluster')),
    allow('ec2', groups, '*', ofCluster('aws:eks:cluster-name')),
    allow('ec2', groups, '*', ofCluster('elbv2.k8s.aws/cluster')),
    allow('elasticloadbalancing', ['DescribeLoadBalancers', 'DescribeTargetGroups', 'DescribeTags'], '*'),
    allow('elasticloadbalancing', balancers, '*', ofCluster('elbv2.k8s.aws/cluster')),
    // Kubernetes puts the cluster's name in the key of these three's tag, which IAM cannot match by prefix.
    allow('elasticloadbalancing', balancers, '*', having('kubernetes.io/service-name')),
    allow('ec2', ['DeleteSecurityGroup'], '*', inOurVpc(resources)),
    allow('ec2', ['DeleteNetworkInterface'], '*', {
      ...inOurVpc(resources),
      ...having('node.k8s.amazonaws.com/createdAt'),
    }),
  ];
}

/** Narrows the grants above that reach across the VPC: whatever names another owner is out of bounds. */
function spareOthers(resources: Resources): PolicyStatement[] {
  const cluster = anyCluster(resources);
  const owners = {
    [DEPLOYMENT_TAG]: resources.id,
    'aws:eks:cluster-name': cluster,
    'elbv2.k8s.aws/cluster': cluster,
    'cluster.k8s.amazonaws.com/name': cluster,
  };
  return [
    ...Object.entries(owners).map(([tag, ours]) =>
      deny('ec2', ['DeleteSecurityGroup', 'DeleteNetworkInterface'], '*', {
        ...having(tag),
        StringNotLike: { [`aws:ResourceTag/${tag}`]: ours },
      }),
    ),
    deny('ec2', ['DeleteSecurityGroup'], '*', having('aws:cloudformation:stack-name')),
  ];
}

function deleteStorage(resources: Resources): PolicyStatement[] {
  const efs = 'elasticfilesystem';
  return [
    allow('fsx', ['DescribeFileSystems'], '*'),
    allow('fsx', ['DeleteFileSystem'], '*', taggedOurs(resources)),
    allow(efs, ['DescribeFileSystems', 'DescribeMountTargets'], '*'),
    allow(efs, ['DeleteFileSystem', 'DeleteMountTarget'], '*', taggedOurs(resources)),
    allow('ec2', ['DeleteNetworkInterface'], '*', {
      'ForAnyValue:StringEquals': { 'aws:CalledVia': `${efs}.amazonaws.com` },
    }),
  ];
}

export function tearDown(resources: Resources): PolicyStatement[] {
  return [releaseNodes, deleteCluster, deleteRemains, spareOthers, deleteStorage].flatMap((statements) =>
    statements(resources),
  );
}

/** For the stack's own VPC only. */
export function deleteGuardDutyEndpoints(): PolicyStatement[] {
  return [
    allow('ec2', ['DescribeVpcEndpoints'], '*'),
    allow('ec2', ['DeleteVpcEndpoints'], '*', having(GUARDDUTY_TAG)),
  ];
}
