import { describe, expect, test } from 'vitest';
import { tokenSource } from '../../../lib/targets/eks/token.ts';
import { Cloud } from '../cloud.ts';
import { account, ROLE, refusal } from './account.ts';

const types = (aws, before) =>
  aws
    .inventory()
    .filter(({ id }) => !before.some((it) => it.id === id))
    .map(({ type }) => type);

describe('a cluster', () => {
  test('cannot be deleted while it is created or has node groups, and then leaves nothing', async () => {
    const aws = account();
    const before = aws.inventory();
    const remove = () => refusal(() => aws.eks.DeleteCluster({ name: 'c' }));
    const made = aws.cluster();
    expect(remove()).toBe('ResourceInUseException');
    await made;
    const { named } = await aws.nodes();
    await aws.pass(300);
    expect(remove()).toBe('ResourceInUseException');
    aws.eks.DeleteNodegroup(named);
    await aws.pass(aws.seconds.nodeGroupDelete);
    expect(remove()).toBeUndefined();
    await aws.pass(aws.seconds.controlPlaneDelete);
    expect(aws.inventory()).toEqual(before);
    expect(aws.bill().gpuNodeSeconds).toBe(2 * (300 + aws.seconds.billedAfterNodeGroupDelete));
  });

  test('is outlived by its security group when an interface has leaked, and by its log group', async () => {
    const aws = account();
    const before = aws.inventory();
    const cluster = await aws.cluster({ logging: { clusterLogging: [{ enabled: true, types: ['api'] }] } });
    const { named } = await aws.nodes({ count: 1 });
    await aws.pass(300);
    aws.eks.DeleteNodegroup(named);
    aws.ec2.TerminateInstances({ InstanceIds: [aws.running()[0].id] });
    await aws.pass(400);
    aws.eks.DeleteCluster({ name: 'c' });
    aws.services['CloudWatch Logs'].DeleteLogGroup({ logGroupName: '/aws/eks/c/cluster' });
    await aws.pass(400);
    expect(types(aws, before)).toEqual(['log-group', 'network-interface', 'security-group']);
    const GroupId = cluster.resourcesVpcConfig.clusterSecurityGroupId;
    expect(refusal(() => aws.ec2.DeleteSecurityGroup({ GroupId }))).toBe('DependencyViolation');
  });

  test('answers a repeated token as before, and a repeated name with a conflict', () => {
    const { eks, clusterInput } = account();
    const input = { ...clusterInput, clientRequestToken: 'one' };
    expect(eks.CreateCluster(input)).toEqual(eks.CreateCluster(input));
    expect(refusal(() => eks.CreateCluster(clusterInput))).toBe('ResourceInUseException');
    expect(refusal(() => eks.CreateCluster({ ...input, version: '1.35' }))).toBe('InvalidParameterException');
  });

  test('takes no access entries in its default mode', async () => {
    const aws = account();
    await aws.cluster({ accessConfig: undefined });
    const entry = { clusterName: 'c', principalArn: `${ROLE}-other` };
    expect(refusal(() => aws.eks.CreateAccessEntry(entry))).toBe('InvalidRequestException');
  });

  test('admits only those whom its network and its access entries allow, after a while', async () => {
    const aws = account();
    await aws.cluster();
    const caller = { roleArn: `${ROLE}-other`, inVpc: true, securityGroupIds: [aws.network.securityGroupId] };
    expect(aws.admits('c', { roleArn: ROLE })).toEqual({ reachable: false, authenticated: true, admin: true });
    expect(aws.admits('c', { ...caller, securityGroupIds: [aws.network.storageSecurityGroupId] }).reachable).toBe(
      false,
    );
    const entry = { clusterName: 'c', principalArn: caller.roleArn };
    aws.eks.CreateAccessEntry(entry);
    expect(aws.admits('c', caller)).toEqual({ reachable: true, authenticated: false, admin: false });
    await aws.pass(10);
    expect(aws.admits('c', caller)).toMatchObject({ authenticated: true, admin: false });
    const policyArn = 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy';
    aws.eks.AssociateAccessPolicy({ ...entry, policyArn, accessScope: { type: 'cluster' } });
    await aws.pass(10);
    expect(aws.admits('c', caller).admin).toBe(true);
  });

  test('accepts a token only for itself, unchanged, and for 15 minutes', async () => {
    const aws = account();
    const clients = new Cloud({ clock: aws.clock, credentials: aws.credentials }).clients({ roleArn: ROLE });
    const env = { EKSBENCH_DEPLOYMENT: JSON.stringify({ region: 'us-east-1', partition: 'aws' }) };
    const token = await tokenSource({ clock: aws.clock, aws: clients, env }, 'c')();
    expect(aws.authenticate('c', token)).toBe(ROLE);
    expect(() => aws.authenticate('other', token)).toThrow('signature does not match');
    const longer = Buffer.from(`${Buffer.from(token.slice(11), 'base64url')}&X-Amz-Content-Sha256=0`);
    expect(() => aws.authenticate('c', `k8s-aws-v1.${longer.toString('base64url')}`)).toThrow('not allowed');
    await aws.pass(901);
    expect(() => aws.authenticate('c', token)).toThrow('expired');
  });
});

describe('a node group', () => {
  const efa = (NetworkCardIndex, DeviceIndex, InterfaceType = 'efa-only') => ({
    NetworkCardIndex,
    DeviceIndex,
    InterfaceType,
  });

  test.each([
    ['a disk size beside a template', { template: { EbsOptimized: true }, diskSize: 50 }, /Disk size/],
    ['an instance profile', { template: { IamInstanceProfile: { Name: 'x' } } }, /IamInstanceProfile/],
    ['user data that is not MIME', { template: { UserData: btoa('#!/bin/sh') } }, /MIME/],
    ['an AMI of another architecture', { type: 'g5g.xlarge' }, /not a valid instance type/],
    ['a block with no reservation', { capacityType: 'CAPACITY_BLOCK' }, /CAPACITY_BLOCK/],
    ['an EFA-only primary interface', { template: { NetworkInterfaces: [efa(0, 0)] } }, /primary/],
    [
      'EFA on card 0 of p6-b300',
      { type: 'p6-b300.48xlarge', template: { NetworkInterfaces: [efa(0, 0, 'efa')] } },
      /card 0/,
    ],
  ])('is refused with %s', async (_, input, message) => {
    const aws = account();
    await aws.cluster();
    await expect(aws.nodes(input)).rejects.toThrow(message);
  });

  test('passes on only the tags that its template and the CNI are given', async () => {
    const aws = account();
    await aws.cluster({ tags: { from: 'cluster' } });
    const configurationValues = JSON.stringify({ env: { ADDITIONAL_ENI_TAGS: '{"from":"cni"}' } });
    aws.eks.CreateAddon({ clusterName: 'c', addonName: 'vpc-cni', resolveConflicts: 'OVERWRITE', configurationValues });
    const TagSpecifications = [{ ResourceType: 'volume', Tags: [{ Key: 'from', Value: 'template' }] }];
    await aws.nodes({ count: 1, tags: { from: 'group' }, template: { TagSpecifications } });
    await aws.pass(300);
    expect(aws.inventory().flatMap(({ type, tags }) => (tags.from ? `${type} ${tags.from}` : []))).toEqual([
      'cluster cluster',
      'network-interface cni',
      'nodegroup group',
      'volume template',
    ]);
  });

  test("fails to join when its template's groups leave out the cluster's", async () => {
    const aws = account();
    await aws.cluster();
    const { describe } = await aws.nodes({ template: { SecurityGroupIds: [aws.network.storageSecurityGroupId] } });
    await aws.pass(900);
    expect(describe()).toMatchObject({
      status: 'CREATE_FAILED',
      health: { issues: [{ code: 'NodeCreationFailure' }] },
    });
    expect(aws.running()).toHaveLength(2);
  });

  test.each([
    ['InsufficientInstanceCapacity', 'AsgInstanceLaunchFailures', (aws) => aws.setCapacity('g6.12xlarge', '*', 1)],
    ['VcpuLimitExceeded', 'InstanceLimitExceeded', (aws) => aws.setQuota('L-DB2E81BA', 48)],
  ])('keeps a partial fleet on %s, which only the activities show early', async (cause, code, limit) => {
    const aws = account();
    limit(aws);
    await aws.cluster();
    const { describe, group } = await aws.nodes();
    expect(aws.scaling.DescribeScalingActivities(group).Activities[0].StatusMessage).toContain(cause);
    await aws.pass(1200);
    expect(describe()).toMatchObject({ status: 'CREATING', health: { issues: [] } });
    await aws.pass(400);
    expect(describe().health.issues[0].code).toBe(code);
    expect(aws.running()).toHaveLength(1);
  });

  test('in a capacity block is active unchecked, and emptied 40 minutes before the end', async () => {
    const aws = account();
    await aws.cluster();
    const block = { instanceType: 'p5.48xlarge', zone: 'us-east-1a', count: 2, block: true };
    const CapacityReservationId = aws.addReservation({ ...block, endsAt: aws.clock.now() + 3600_000 });
    const template = {
      InstanceType: 'p5.48xlarge',
      InstanceMarketOptions: { MarketType: 'capacity-block' },
      CapacityReservationSpecification: { CapacityReservationTarget: { CapacityReservationId } },
    };
    const { describe } = await aws.nodes({ template, capacityType: 'CAPACITY_BLOCK' });
    expect([describe().status, aws.running().length]).toEqual(['ACTIVE', 2]);
    await aws.pass(1200 + aws.seconds.billedAfterNodeGroupDelete);
    expect(aws.running()).toEqual([]);
  });

  test('makes an add-on active some time after its first node is Ready', async () => {
    const aws = account();
    const seen = [];
    for (const event of ['node-joined', 'addon-active']) aws.on(event, () => seen.push(aws.clock.now()));
    await aws.cluster();
    aws.eks.CreateAddon({ clusterName: 'c', addonName: 'aws-fsx-csi-driver' });
    await aws.nodes({ count: 1 });
    const launched = aws.clock.now();
    await aws.pass(60);
    expect(aws.eks.DescribeAddon({ clusterName: 'c', addonName: 'aws-fsx-csi-driver' }).addon.status).toBe('DEGRADED');
    await aws.pass(600);
    const { nodeReady, addonReady } = aws.seconds;
    expect(seen.map((at) => (at - launched) / 1000)).toEqual([nodeReady.g, nodeReady.g + addonReady]);
  });
});
