import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import type { IBucket } from 'aws-cdk-lib/aws-s3';

export interface VpcIds {
  vpcId: string;
  /** Private subnets with a route out, in at least two zones and at most one in each. */
  subnetIds: string[];
}

export interface ConfigSchedule {
  /** The config's key in the bucket, such as `configs/nightly.yaml`. */
  key: string;
  /** `cron(…)` or `rate(…)`, as EventBridge Scheduler reads it. */
  expression: string;
  /** @default UTC */
  timeZone?: string;
}

export interface EksBenchProps {
  /**
   * Where clusters are created. Of an `IVpc`, one private subnet in each zone is used.
   * @default a new VPC with one NAT gateway
   */
  vpc?: IVpc | VpcIds;
  /**
   * The zones of the new VPC: names (`us-east-2a`), ids (`use2-az1`), or how many of the region's first to take.
   * @default 3
   */
  zones?: number | string[];
  /**
   * Holds configs and results. Its EventBridge notifications are turned on.
   * @default a new bucket, which outlives the stack
   */
  bucket?: IBucket;
  /**
   * The only buckets from which a config may read datasets and `source`.
   * @default none
   */
  datasetBuckets?: (IBucket | string)[];
  /** @default none; a config can also schedule itself */
  schedules?: ConfigSchedule[];
  /**
   * Gets each run's verdict and every alarm.
   * @default no subscription
   */
  notificationEmail?: string;
  /**
   * Further runs wait their turn.
   * @default 3
   */
  maxConcurrentRuns?: number;
  /**
   * Who may reach a cluster's API from outside the VPC.
   * @default nobody: clusters have no public endpoint
   */
  publicAccessCidrs?: string[];
  /**
   * ARNs of IAM roles or users that may use kubectl on every run's cluster.
   * @default none
   */
  clusterAdmins?: string[];
}
