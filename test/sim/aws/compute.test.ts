import { describe, expect, test } from 'vitest';
import { account, refusal } from './account.ts';

async function fleet(input) {
  const aws = account();
  await aws.cluster();
  const { group } = await aws.nodes(input);
  await aws.pass(300);
  const InstanceId = aws.running()[0].id;
  const billedSince = async (start = aws.clock.now()) => {
    await aws.pass(600);
    return (aws.bill().items.find(({ id }) => id === InstanceId).end - start) / 1000;
  };
  return { ...aws, group, InstanceId, billedSince };
}

describe('an Auto Scaling group', () => {
  test.each([
    ['terminated through EC2', ({ ec2, InstanceId }) => ec2.TerminateInstances({ InstanceIds: [InstanceId] })],
    ['lost as spot', ({ interrupt, InstanceId }) => interrupt(InstanceId)],
  ])('replaces an instance that is %s', async (_, lose) => {
    const aws = await fleet();
    lose(aws);
    expect(await aws.billedSince()).toBe(aws.seconds.billedAfterTerminate);
    expect([aws.running().length, aws.instances().length]).toEqual([2, 3]);
  });

  const hook = { LifecycleHookName: 'Terminate-LC-Hook' };
  test.each([
    ['is left alone', () => {}, 'billedAfterNodeGroupDelete'],
    ['is deleted', (aws) => aws.scaling.DeleteLifecycleHook({ ...aws.group, ...hook }), 'billedAfterTerminate'],
    [
      'is completed',
      ({ scaling, group, InstanceId }) => scaling.CompleteLifecycleAction({ ...group, ...hook, InstanceId }),
      'billedAfterTerminate',
    ],
  ])("bills a released instance by whether EKS's hook %s", async (_, then, figure) => {
    const aws = await fleet();
    aws.scaling.TerminateInstanceInAutoScalingGroup({
      InstanceId: aws.InstanceId,
      ShouldDecrementDesiredCapacity: true,
    });
    then(aws);
    expect(await aws.billedSince()).toBe(aws.seconds[figure]);
    expect([aws.running().length, aws.instances().length]).toEqual([1, 2]);
  });

  test('does not go below its minimum', async () => {
    const { scaling, InstanceId } = await fleet({ scalingConfig: { minSize: 2, maxSize: 2, desiredSize: 2 } });
    const input = { InstanceId, ShouldDecrementDesiredCapacity: true };
    expect(refusal(() => scaling.TerminateInstanceInAutoScalingGroup(input))).toBe('ValidationError');
  });
});

describe('EC2', () => {
  test('keeps a placement group until its instances have finished shutting down', async () => {
    const aws = account();
    await aws.cluster();
    aws.ec2.CreatePlacementGroup({ GroupName: 'p', Strategy: 'cluster' });
    const { group } = await aws.nodes({ template: { Placement: { GroupName: 'p' } } });
    aws.scaling.DeleteAutoScalingGroup({ ...group, ForceDelete: true });
    const remove = () => refusal(() => aws.ec2.DeletePlacementGroup({ GroupName: 'p' }));
    expect(remove()).toBe('InvalidPlacementGroup.InUse');
    await aws.pass(aws.seconds.instanceShutdown);
    expect([remove(), remove()]).toEqual([undefined, 'InvalidPlacementGroup.Unknown']);
  });

  test('terminates none if one id is unknown', async () => {
    const { ec2, InstanceId, running } = await fleet();
    expect(refusal(() => ec2.TerminateInstances({ InstanceIds: [InstanceId, 'i-0'] }))).toBe(
      'InvalidInstanceID.NotFound',
    );
    expect(running()).toHaveLength(2);
  });

  test('shows a new resource late, though its name is taken at once', async () => {
    const { ec2, network, pass } = account({ visibilityMs: 5000 });
    const input = { GroupName: 'g', Description: 'g', VpcId: network.vpcId };
    const GroupIds = [ec2.CreateSecurityGroup(input).GroupId];
    expect(refusal(() => ec2.DescribeSecurityGroups({ GroupIds }))).toBe('InvalidGroup.NotFound');
    expect(refusal(() => ec2.CreateSecurityGroup(input))).toBe('InvalidGroup.Duplicate');
    await pass(5);
    expect(ec2.DescribeSecurityGroups({ GroupIds }).SecurityGroups).toHaveLength(1);
  });

  test('pages without skipping what is deleted meanwhile', () => {
    const { ec2 } = account({ pageSize: 1 });
    for (const name of ['one', 'two'])
      ec2.CreateLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData: { EbsOptimized: true } });
    const { NextToken } = ec2.DescribeLaunchTemplates({});
    ec2.DeleteLaunchTemplate({ LaunchTemplateName: 'one' });
    expect(ec2.DescribeLaunchTemplates({ NextToken })).toEqual({
      LaunchTemplates: [expect.objectContaining({ LaunchTemplateName: 'two' })],
    });
  });

  test("pins a load balancer's group by its interfaces and by the cluster's rule", async () => {
    const aws = account();
    const { clusterSecurityGroupId } = (await aws.cluster()).resourcesVpcConfig;
    const LoadBalancerName = aws.plantLoadBalancer('c');
    const [{ GroupId }] = aws.ec2.DescribeSecurityGroups({
      Filters: [{ Name: 'group-name', Values: ['k8s-elb-*'] }],
    }).SecurityGroups;
    aws.services['Elastic Load Balancing'].DeleteLoadBalancer({ LoadBalancerName });
    await aws.pass(60);
    expect(refusal(() => aws.ec2.DeleteSecurityGroup({ GroupId }))).toBe('DependencyViolation');
    const IpPermissions = [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId }] }];
    aws.ec2.RevokeSecurityGroupIngress({ GroupId: clusterSecurityGroupId, IpPermissions });
    expect(aws.ec2.DeleteSecurityGroup({ GroupId }).Return).toBe(true);
  });

  test('refuses and records an operation or a filter that it lacks', () => {
    const { ec2, unimplemented } = account();
    expect(refusal(() => ec2.RunInstances({}))).toBe('NotImplemented');
    expect(refusal(() => ec2.DescribeVolumes({ Filters: [{ Name: 'size', Values: ['1'] }] }))).toBe('NotImplemented');
    expect(unimplemented).toEqual(['EC2 RunInstances', 'the filter size of volumes']);
  });
});

describe('storage', () => {
  const lustre = ({ network }, changes) => ({
    FileSystemType: 'LUSTRE',
    StorageCapacity: 1200,
    SubnetIds: network.subnetIds.slice(0, 1),
    SecurityGroupIds: [network.storageSecurityGroupId],
    LustreConfiguration: { DeploymentType: 'SCRATCH_2' },
    ...changes,
  });

  test('FSx refuses odd sizes and closed ports, and can fail later', async () => {
    const aws = account();
    const create = (changes) => aws.fsx.CreateFileSystem(lustre(aws, changes)).FileSystem;
    expect(refusal(() => create({ StorageCapacity: 3600 }))).toBe('BadRequest');
    expect(refusal(() => create({ SecurityGroupIds: [aws.network.securityGroupId] }))).toBe('InvalidNetworkSettings');
    aws.failNext('fsx');
    const first = create({ ClientRequestToken: 't' });
    await aws.pass(aws.seconds.fsxCreate);
    expect(create({ ClientRequestToken: 't' })).toMatchObject({
      FileSystemId: first.FileSystemId,
      Lifecycle: 'FAILED',
    });
  });

  test('a node mounts only what its groups reach and its client supports', async () => {
    const aws = await fleet();
    const create = (changes) => aws.fsx.CreateFileSystem(lustre(aws, changes)).FileSystem.FileSystemId;
    const ids = [
      create(),
      create({ FileSystemTypeVersion: '2.15' }),
      aws.addFileSystem('fsx'),
      aws.addFileSystem('efs'),
    ];
    await aws.pass(aws.seconds.fsxCreate);
    const problems = ids.map((id) => aws.mountProblem(id, aws.InstanceId));
    expect(problems).toEqual([expect.stringContaining('2.10'), expect.stringContaining('988'), undefined, undefined]);
  });

  test('EFS goes only after its mount targets', async () => {
    const aws = account();
    const FileSystemId = aws.addFileSystem('efs');
    const remove = () => refusal(() => aws.efs.DeleteFileSystem({ FileSystemId }));
    for (const target of aws.efs.DescribeMountTargets({ FileSystemId }).MountTargets) aws.efs.DeleteMountTarget(target);
    expect(remove()).toBe('FileSystemInUse');
    await aws.pass(aws.seconds.efsDelete);
    expect(remove()).toBeUndefined();
  });
});

test("a bystander's cluster stays as it was planted", async () => {
  const aws = account({ visibilityMs: 5000 });
  aws.plantCluster('theirs');
  const planted = aws.inventory();
  expect(planted.map(({ type }) => type)).toEqual(
    expect.arrayContaining(['instance', 'load-balancer', 'volume', 'log-group']),
  );
  await aws.pass(86_400);
  expect(aws.inventory()).toEqual(planted);
});
