import { Aws } from 'aws-cdk-lib';
import { Effect, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { DEPLOYMENT_TAG, type Deployment } from '../../runtime/deployment.ts';
import { clusterPrefix } from '../../targets/eks/tags.ts';

/** What policies refer to. The admins are left out, since one of them is a role that these policies describe. */
export type Resources = Omit<Deployment, 'roles'> & { roles: Omit<Deployment['roles'], 'clusterAdmins'> };

export type Conditions = Record<string, Record<string, string | string[]>>;

export function allow(
  service: string,
  actions: string[],
  on: string | string[],
  conditions?: Conditions,
): PolicyStatement {
  return new PolicyStatement({
    actions: actions.map((action) => `${service}:${action}`),
    resources: [on].flat(),
    conditions,
  });
}

export function deny(...what: Parameters<typeof allow>): PolicyStatement {
  return Object.assign(allow(...what), { effect: Effect.DENY });
}

/** Turns a statement into a resource's grant to a service that acts for this account. */
export function admit(service: string, statement: PolicyStatement): PolicyStatement {
  statement.addPrincipals(new ServicePrincipal(`${service}.amazonaws.com`));
  statement.addSourceAccountCondition(Aws.ACCOUNT_ID);
  return statement;
}

/** An ARN in this account and region. */
export const arn = (service: string, resource: string): string =>
  `arn:${Aws.PARTITION}:${service}:${Aws.REGION}:${Aws.ACCOUNT_ID}:${resource}`;
export const arns = (service: string, ...resources: string[]): string[] => resources.map((each) => arn(service, each));

export const bucketArn = (bucket: string): string => `arn:${Aws.PARTITION}:s3:::${bucket}`;
export const objects = (bucket: string, ...keys: string[]): string[] =>
  keys.map((key) => `${bucketArn(bucket)}/${key}`);
export const roleArn = (path: string): string => `arn:${Aws.PARTITION}:iam::${Aws.ACCOUNT_ID}:role/${path}`;

/** Matches the name of any cluster of this deployment. */
export const anyCluster = ({ id }: Resources): string => `${clusterPrefix(id)}*`;

/** The ARNs of this deployment's clusters, or of their parts. */
export const inClusters = (resources: Resources, ...types: string[]): string[] =>
  arns('eks', ...types.map((type) => `${type}/${anyCluster(resources)}`));

export const taggedOurs = ({ id }: Resources): Conditions => ({
  StringEquals: { [`aws:ResourceTag/${DEPLOYMENT_TAG}`]: id },
});

/**
 * For the parts of a cluster, whose ARNs already confine a call to our clusters. One that is gone has no tags,
 * and deleting it again must say so rather than be denied.
 */
export const oursOrGone = ({ id }: Resources): Conditions => ({
  StringEqualsIfExists: { [`aws:ResourceTag/${DEPLOYMENT_TAG}`]: id },
});

export const taggingOurs = ({ id }: Resources): Conditions => ({
  StringEquals: { [`aws:RequestTag/${DEPLOYMENT_TAG}`]: id },
});

/** For what EKS or a controller made, and tagged with the cluster's name. */
export const namingOurCluster = (resources: Resources, tag: string): Conditions => ({
  StringLike: { [`aws:ResourceTag/${tag}`]: anyCluster(resources) },
});

/** The first use of a service in an account makes its role, on the caller's authority. */
export const linkServices = (...services: string[]): PolicyStatement =>
  allow('iam', ['CreateServiceLinkedRole'], roleArn('aws-service-role/*'), {
    StringEquals: { 'iam:AWSServiceName': services.map((service) => `${service}.amazonaws.com`) },
  });
