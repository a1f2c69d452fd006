import { Aws, CfnOutput, Names, RemovalPolicy, Stack } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { CfnScheduleGroup } from 'aws-cdk-lib/aws-scheduler';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { DROP_ZONE } from '../runtime/deployment.ts';
import { Alarms, notificationTopic } from './alarms.ts';
import { clusterRoles } from './cluster-roles.ts';
import { DestroyGuard } from './destroy-guard.ts';
import { Functions, scheduleTargetName } from './functions.ts';
import { Machines, machineName } from './machines.ts';
import { Network } from './network.ts';
import { deleteGuardDutyEndpoints } from './permissions/delete.ts';
import { arn, type Resources } from './permissions/statements.ts';
import type { EksBenchProps } from './props.ts';
import { checkProps, datasetBucketNames } from './settings.ts';
import { indexTable, resultsBucket } from './stores.ts';
import { Cleaners, Starters, schedulerRole } from './triggers.ts';

const DEFAULT_CONCURRENT_RUNS = 3;

/** The whole pipeline: drop a config under `configs/` in its bucket, and find the results under `runs/`. */
export class EksBench extends Construct {
  /** The value of the tag `eksbench.dev/deployment` on everything that a run creates. */
  readonly deploymentId: string;
  readonly bucket: IBucket;
  readonly table: ITable;
  /** Gets each run's verdict and every alarm. */
  readonly topic: ITopic;
  readonly runMachine: IStateMachine;
  /** Every node holds it. Admit it to a file system that a config names as `existing`. */
  readonly storageSecurityGroupId: string;

  constructor(scope: Construct, constructId: string, props: EksBenchProps = {}) {
    super(scope, constructId);
    checkProps(props);
    const id = Names.uniqueResourceName(this, { maxLength: 44, separator: '-', allowedSpecialCharacters: '-' });
    const network = new Network(this, 'Network', props);
    const topic = notificationTopic(this, props.notificationEmail);
    props.bucket?.enableEventBridgeNotification();
    this.deploymentId = id;
    this.bucket = props.bucket ?? resultsBucket(this);
    this.table = indexTable(this);
    this.topic = topic;
    this.storageSecurityGroupId = network.storageSecurityGroupId;

    const data = { bucket: this.bucket.bucketName, datasetBuckets: datasetBucketNames(props) };
    const scheduleTargetArn = arn('lambda', `function:${scheduleTargetName(id)}`);
    const resources: Resources = {
      id,
      account: Aws.ACCOUNT_ID,
      region: Aws.REGION,
      partition: Aws.PARTITION,
      ...data,
      table: this.table.tableName,
      topicArn: topic.topicArn,
      runMachineArn: arn('states', `stateMachine:${machineName(id, 'run')}`),
      poolMachineArn: arn('states', `stateMachine:${machineName(id, 'pool')}`),
      vpcId: network.vpcId,
      subnetIds: network.subnetIds,
      securityGroupId: network.securityGroupId,
      storageSecurityGroupId: network.storageSecurityGroupId,
      publicAccessCidrs: props.publicAccessCidrs ?? [],
      roles: { ...clusterRoles(this, data), scheduler: schedulerRole(this, scheduleTargetArn).roleArn },
      maxConcurrentRuns: props.maxConcurrentRuns ?? DEFAULT_CONCURRENT_RUNS,
      scheduleGroup: new CfnScheduleGroup(this, 'Schedules', { name: id }).ref,
      scheduleTargetArn,
    };

    // One group for all functions, so that one query follows a run from its trigger to its teardown.
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.THREE_MONTHS,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const lambdas = new Functions(this, 'Functions', { resources, logGroup, clusterAdmins: props.clusterAdmins ?? [] });
    const functions = lambdas.byName;
    for (const role of lambdas.roles) this.bucket.encryptionKey?.grantEncryptDecrypt(role);
    for (const statement of network.ownsVpc ? deleteGuardDutyEndpoints() : []) {
      functions['stack-deleted'].addToRolePolicy(statement);
    }
    this.runMachine = new Machines(this, 'Machines', id, functions).run;
    const { failedEvents } = new Cleaners(this, 'Cleaners', { resources, functions });
    new Alarms(this, 'Alarms', {
      resources,
      topic,
      failedEvents,
      sweep: functions.sweep,
      natGatewayId: network.natGatewayId,
    });

    // CloudFormation deletes in reverse: first what starts runs, then the guard, and only then what runs need.
    const needed = this.node.children;
    const guard = new DestroyGuard(this, 'DestroyGuard', {
      handler: functions['stack-deleted'],
      logGroup,
      OwnVpcId: network.ownsVpc ? network.vpcId : undefined,
    });
    guard.resource.node.addDependency(...needed);
    const schedules = props.schedules ?? [];
    new Starters(this, 'Starters', { resources, functions, failedEvents, schedules }).node.addDependency(
      guard.resource,
    );

    this.output('DropZone', this.bucket.s3UrlForObject(DROP_ZONE), 'Copy a config here to run it');
    this.output('BucketName', resources.bucket, 'Results are under runs/');
    this.output('TableName', resources.table, 'The index of runs');
    this.output('RunMachineArn', this.runMachine.stateMachineArn, 'One execution for each run');
    this.output('SweepFunctionName', functions.sweep.functionName, 'Removes what dead runs left');
    this.output('LogGroupName', logGroup.logGroupName, "Every function's log");
    this.output('StorageSecurityGroup', network.storageSecurityGroupId, 'Admit it to an existing file system');
  }

  /** The CLI finds an output by the end of its key, where the CDK would put a hash. */
  private output(name: string, value: string, description: string): void {
    const path = this.node.scopes.slice(this.node.scopes.indexOf(Stack.of(this)) + 1);
    const prefix = path.map(({ node }) => node.id.replace(/[^A-Za-z0-9]/g, '')).join('');
    new CfnOutput(this, name, { key: `${prefix}${name}`, value, description });
  }
}
