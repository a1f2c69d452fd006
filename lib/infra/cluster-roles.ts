import { ManagedPolicy, PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { trialKey } from '../results/layout.ts';
import { except } from './exceptions.ts';
import { readDatasets } from './permissions/data.ts';
import { allow, objects, type Resources } from './permissions/statements.ts';

function serviceRole(scope: Construct, id: string, service: string, policies: string[]): Role {
  const role = new Role(scope, id, {
    assumedBy: new ServicePrincipal(service),
    managedPolicies: policies.map((name) => ManagedPolicy.fromAwsManagedPolicyName(name)),
  });
  except(role, 'IAM4', 'EKS requires these managed policies, and AWS keeps them current.');
  return role;
}

/** The roles that a run hands to EKS. They are made here so that no step needs to create one. */
export function clusterRoles(
  scope: Construct,
  data: Pick<Resources, 'bucket' | 'datasetBuckets'>,
): Record<'cluster' | 'node' | 'job', string> {
  const cluster = serviceRole(scope, 'ClusterRole', 'eks.amazonaws.com', ['AmazonEKSClusterPolicy']);
  const node = serviceRole(scope, 'NodeRole', 'ec2.amazonaws.com', [
    'AmazonEKSWorkerNodePolicy',
    'AmazonEKS_CNI_Policy',
    'AmazonEC2ContainerRegistryPullOnly',
  ]);
  const statements = [
    ...readDatasets(data.datasetBuckets),
    allow('s3', ['PutObject', 'AbortMultipartUpload'], objects(data.bucket, trialKey('*', '*', 'output/*'))),
  ];
  const job = new Role(scope, 'JobRole', {
    assumedBy: new ServicePrincipal('pods.eks.amazonaws.com').withSessionTags(),
    inlinePolicies: { data: new PolicyDocument({ statements }) },
  });
  except(job, 'IAM5', "Each run's session policy narrows these to its own datasets and output.");
  return { cluster: cluster.roleArn, node: node.roleArn, job: job.roleArn };
}
