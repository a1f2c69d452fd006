import { VirtualClock } from '../clock.ts';
import { computeServices } from './index.ts';

export const ROLE = 'arn:aws:iam::111122223333:role/creator';

/** For the simulation's own tests: the services called directly, with a cluster and node groups a call away. */
export function account(options = {}) {
  const clock = new VirtualClock();
  const aws = computeServices({ clock, ...options });
  const { EKS: eks, EC2: ec2, 'Auto Scaling': scaling, FSx: fsx, EFS: efs } = aws.services;
  const { subnetIds, securityGroupId } = aws.network;
  const pass = (seconds) => clock.sleep(seconds * 1000);
  const clusterInput = {
    name: 'c',
    roleArn: ROLE,
    accessConfig: { authenticationMode: 'API' },
    resourcesVpcConfig: {
      subnetIds,
      securityGroupIds: [securityGroupId],
      endpointPrivateAccess: true,
      endpointPublicAccess: false,
    },
  };
  return {
    ...aws,
    ...{ clock, eks, ec2, scaling, fsx, efs, pass, clusterInput },
    async cluster(input = {}) {
      eks.CreateCluster({ ...clusterInput, ...input }, { roleArn: ROLE });
      await pass(aws.seconds.controlPlaneCreate);
      return eks.DescribeCluster({ name: 'c' }).cluster;
    },
    /** Resolves once the instances are launched. */
    async nodes({ count = 2, type = 'g6.12xlarge', template, name = 'n', ...input } = {}) {
      const made =
        template && ec2.CreateLaunchTemplate({ LaunchTemplateName: `lt-${name}`, LaunchTemplateData: template });
      const named = { clusterName: 'c', nodegroupName: name };
      eks.CreateNodegroup({
        ...named,
        nodeRole: `${ROLE}-node`,
        subnets: subnetIds.slice(0, 1),
        instanceTypes: template?.InstanceType ? undefined : [type],
        amiType: template?.ImageId ? undefined : 'AL2023_x86_64_NVIDIA',
        scalingConfig: { minSize: 0, maxSize: count, desiredSize: count },
        launchTemplate: made && { id: made.LaunchTemplate.LaunchTemplateId },
        ...input,
      });
      await pass(aws.seconds.autoScalingGroupCreate);
      const describe = () => eks.DescribeNodegroup(named).nodegroup;
      return { named, describe, group: { AutoScalingGroupName: describe().resources.autoScalingGroups[0].name } };
    },
    running: () => aws.instances().filter(({ state }) => state === 'running'),
  };
}

/** The name of the error that a call throws. */
export function refusal(call) {
  try {
    call();
  } catch (error) {
    return error.name;
  }
}
