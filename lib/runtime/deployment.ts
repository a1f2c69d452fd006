import { PermanentError } from './errors.ts';
import type { World } from './world.ts';

export const DEFAULT_STACK = 'eksbench';
export const DEPLOYMENT_VARIABLE = 'EKSBENCH_DEPLOYMENT';

/** A resource is ours only when it has both of these tags. They double as Kubernetes label keys. */
export const DEPLOYMENT_TAG = 'eksbench.dev/deployment';
export const RUN_TAG = 'eksbench.dev/run';

export const DROP_ZONE = 'configs/';
/** `uploads/<run id>/` holds what `eksbench run` sends to a deployment. */
export const UPLOADS = 'uploads/';
export const SECRET_PREFIX = 'eksbench/';

/** What the stack tells its Lambdas, as JSON in one environment variable. */
export interface Deployment {
  /** The value of the deployment tag: the stack's name and the construct's address. */
  id: string;
  account: string;
  region: string;
  partition: string;
  bucket: string;
  table: string;
  topicArn: string;
  runMachineArn: string;
  poolMachineArn: string;
  vpcId: string;
  /** Private subnets, at most one in each zone. */
  subnetIds: string[];
  /** Held by the Lambdas that talk to Kubernetes. It admits itself on 443, and is passed to CreateCluster. */
  securityGroupId: string;
  /** Held by every node and by the file systems that runs create. It admits itself on the Lustre and NFS ports. */
  storageSecurityGroupId: string;
  /** Who may reach a cluster's public endpoint. Empty: it has none. */
  publicAccessCidrs: string[];
  roles: {
    cluster: string;
    node: string;
    /** For Pod Identity; each association narrows it with a session policy. */
    job: string;
    /** Principals that get an access entry as cluster admin: the Kubernetes Lambdas' role, and the user's. */
    clusterAdmins: string[];
    scheduler: string;
  };
  datasetBuckets: string[];
  maxConcurrentRuns: number;
  scheduleGroup: string;
  scheduleTargetArn: string;
}

export function deploymentOf(world: Pick<World, 'env'>): Deployment {
  const text = world.env[DEPLOYMENT_VARIABLE];
  if (!text) throw new PermanentError(`${DEPLOYMENT_VARIABLE} is not set: target eks runs only in the deployed stack`);
  return JSON.parse(text) as Deployment;
}
