import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { EFS } from '@aws-sdk/client-efs';
import { EKS } from '@aws-sdk/client-eks';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { FSx } from '@aws-sdk/client-fsx';
import { afterAll, expect, test } from 'vitest';
import { account, ROLE } from './aws/account.ts';
import { Cloud } from './cloud.ts';
import { copy } from './copy.ts';
import { serveAws } from './http.ts';

const aws = account();
const cloud = new Cloud({ clock: aws.clock, apiCallMs: 0 });
cloud.add(aws.services);
const server = await serveAws(cloud, (key) => ({ roleArn: aws.roleOfKey(key) }));
afterAll(server.close);
const client = (type) => new type({ endpoint: server.url, region: 'us-east-1', credentials: aws.credentials(ROLE) });

aws.plantCluster('theirs', { tags: { note: 'a b' } });
aws.addFileSystem('fsx');
const FileSystemId = aws.addFileSystem('efs');
const Filters = [{ Name: 'tag:eks:cluster-name', Values: ['<none>', 'their*'] }];

test.each(
  [
    [EKS, 'DescribeNodegroup', { clusterName: 'theirs', nodegroupName: 'workers' }],
    [EKS, 'DescribeClusterVersions', { clusterVersions: ['1.35', '1.31'], includeAll: true, maxResults: 1 }],
    [EKS, 'ListTagsForResource', { resourceArn: 'arn:aws:eks:us-east-1:111122223333:cluster/theirs' }],
    [EC2, 'DescribeInstances', { Filters, MaxResults: 5 }],
    [EC2, 'DescribeSecurityGroups', {}],
    [EC2, 'DescribeInstanceTypes', { InstanceTypes: ['p5.48xlarge', 'trn1.32xlarge'] }],
    [AutoScaling, 'DescribeAutoScalingGroups', { Filters }],
    [ElasticLoadBalancing, 'DescribeLoadBalancers', {}],
    [ElasticLoadBalancingV2, 'DescribeTargetGroups', {}],
    [FSx, 'DescribeFileSystems', {}],
    [EFS, 'DescribeMountTargets', { FileSystemId }],
  ].map(([type, ...rest]) => [rest[0], type, rest[1]]),
)('%s and its answer cross the wire unchanged', async (operation, type, input) => {
  const sdk = client(type);
  const { $metadata: _, ...output } = await sdk[operation[0].toLowerCase() + operation.slice(1)](input);
  expect(cloud.calls.at(-1)).toMatchObject({ operation, caller: { roleArn: ROLE } });
  expect(cloud.calls.at(-1).input).toEqual(input);
  expect(output).toEqual(copy(aws.services[sdk.config.serviceId][operation](input)));
});

test("EC2's nested input arrives whole", async () => {
  const LaunchTemplateData = {
    NetworkInterfaces: Array.from({ length: 12 }, (_, NetworkCardIndex) => ({ NetworkCardIndex, Groups: ['sg-1'] })),
    BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { Encrypted: false, VolumeSize: 200 } }],
  };
  await client(EC2).createLaunchTemplate({ LaunchTemplateName: 'nested', LaunchTemplateData });
  expect(cloud.calls.at(-1).input.LaunchTemplateData).toEqual(LaunchTemplateData);
});

test('errors keep their names and fields in every protocol', async () => {
  const AutoScalingGroupName = aws.scaling.DescribeAutoScalingGroups({}).AutoScalingGroups[0].AutoScalingGroupName;
  const { CreationToken } = aws.efs.DescribeFileSystems({}).FileSystems[0];
  const errors = await Promise.all(
    [
      client(EKS).deleteCluster({ name: 'theirs' }),
      client(EC2).deleteVolume({ VolumeId: 'vol-0' }),
      client(AutoScaling).deleteAutoScalingGroup({ AutoScalingGroupName }),
      client(FSx).deleteFileSystem({ FileSystemId: 'fs-0123456789abcdef0' }),
      client(EFS).createFileSystem({ CreationToken }),
    ].map((call) => call.catch((error) => error)),
  );
  expect(errors).toMatchObject([
    { name: 'ResourceInUseException', message: 'Cluster has nodegroups attached' },
    { name: 'InvalidVolume.NotFound' },
    { name: 'ResourceInUseFault' },
    { name: 'FileSystemNotFound' },
    { name: 'FileSystemAlreadyExists', FileSystemId },
  ]);
});
