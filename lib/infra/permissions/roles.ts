import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { RoleKind } from '../function-specs.ts';
import { createAddons, createCluster, createNodes, createStorage, preflight } from './create.ts';
import {
  announce,
  keepIndex,
  keepRunState,
  readConfigs,
  readDatasets,
  readSecrets,
  schedulesOf,
  startRuns,
  stopRuns,
} from './data.ts';
import { releaseNodes, tearDown } from './delete.ts';
import { allow, deny, type Resources } from './statements.ts';

/** Lambda needs these on every interface to join the VPC. The denial keeps them from the function's own code. */
function joinVpc(): PolicyStatement[] {
  const changes = [
    'CreateNetworkInterface',
    'DeleteNetworkInterface',
    'AssignPrivateIpAddresses',
    'UnassignPrivateIpAddresses',
  ];
  const denial = deny('ec2', changes, '*', { Null: { 'lambda:SourceFunctionArn': 'false' } });
  return [allow('ec2', [...changes, 'DescribeNetworkInterfaces', 'DescribeSubnets'], '*'), denial];
}

const BY_KIND: Record<RoleKind, (resources: Resources) => (PolicyStatement | PolicyStatement[])[]> = {
  plan: (r) => [readConfigs(r), readDatasets(r.datasetBuckets), readSecrets(), keepIndex(r), preflight()],
  cluster: (r) => [createCluster(r)],
  nodes: (r) => [createNodes(r), releaseNodes(r)],
  storage: (r) => [createStorage(r)],
  kubernetes: (r) => [joinVpc(), readSecrets(), createAddons(r), allow('ec2', ['DescribeInstances'], '*')],
  results: (r) => [keepIndex(r), announce(r)],
  teardown: (r) => [
    ...[tearDown, keepIndex, announce, startRuns, stopRuns].map((statements) => statements(r)),
    allow('scheduler', ['ListSchedules'], '*'),
    allow('scheduler', ['DeleteSchedule'], schedulesOf(r)),
  ],
  trigger: (r) => [
    ...[readConfigs, keepIndex, announce, startRuns].map((statements) => statements(r)),
    allow('scheduler', ['CreateSchedule', 'UpdateSchedule', 'DeleteSchedule'], schedulesOf(r)),
    allow('iam', ['PassRole'], r.roles.scheduler, {
      StringEquals: { 'iam:PassedToService': 'scheduler.amazonaws.com' },
    }),
  ],
};

/** Everything that a kind of function may do, apart from logging. */
export function permissionsOf(kind: RoleKind, resources: Resources): PolicyStatement[] {
  return [...keepRunState(resources), ...BY_KIND[kind](resources).flat()];
}
