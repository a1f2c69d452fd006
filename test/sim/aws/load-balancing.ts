import { stopMeter } from './bill.ts';
import { releaseInterfaces } from './ec2/interfaces.ts';
import { awsError } from './errors.ts';
import { page, tagList } from './requests.ts';

// The names are those of the SDK's error classes, which differ from the codes on the wire.
const MISSING = {
  'classic-load-balancer': 'AccessPointNotFoundException',
  'load-balancer': 'LoadBalancerNotFoundException',
  'target-group': 'TargetGroupNotFoundException',
};

function need(table, id) {
  if (!table.has(id)) throw awsError(MISSING[table.type], `The ${table.type} '${id}' was not found`);
  return table.get(id);
}

function listing(table, ids, { Marker, PageSize = 400 }, key, view) {
  const [found, NextMarker] = ids?.length
    ? [ids.map((id) => need(table, id))]
    : page(table.aws, table.visible(), Marker, PageSize);
  return { [key]: found.map(view), NextMarker };
}

function describeTags(ids = [], key, find) {
  if (ids.length < 1 || ids.length > 20) throw awsError('ValidationError', 'Give between 1 and 20 resources');
  return { TagDescriptions: ids.map((id) => ({ [key]: id, Tags: tagList(find(id).tags) })) };
}

/** Deleting one that is gone succeeds. Its interfaces linger, and pin its security groups meanwhile. */
function remove(table, id) {
  const { aws } = table;
  const balancer = table.get(id);
  if (balancer) {
    table.delete(id);
    stopMeter(aws, balancer.meter);
    aws.after(aws.seconds.loadBalancerRelease, () => releaseInterfaces(aws, id));
  }
  return {};
}

export const classicOperations = {
  DescribeLoadBalancers: (aws, input) =>
    listing(aws.classicBalancers, input.LoadBalancerNames, input, 'LoadBalancerDescriptions', (it) => ({
      LoadBalancerName: it.id,
      VPCId: it.vpcId,
      Subnets: it.subnetIds,
      SecurityGroups: it.groups,
    })),
  DescribeTags: (aws, input) =>
    describeTags(input.LoadBalancerNames, 'LoadBalancerName', (id) => need(aws.classicBalancers, id)),
  DeleteLoadBalancer: (aws, input) => remove(aws.classicBalancers, input.LoadBalancerName),
};

export const operations = {
  DescribeLoadBalancers: (aws, input) =>
    listing(aws.balancers, input.LoadBalancerArns, input, 'LoadBalancers', (it) => ({
      LoadBalancerArn: it.id,
      LoadBalancerName: it.name,
      Type: 'network',
      State: { Code: 'active' },
      VpcId: it.vpcId,
      SecurityGroups: it.groups,
    })),

  DescribeTargetGroups(aws, input) {
    const { LoadBalancerArn: arn } = input;
    const answer = listing(aws.targetGroups, input.TargetGroupArns, input, 'TargetGroups', (it) => ({
      TargetGroupArn: it.id,
      TargetGroupName: it.name,
      VpcId: it.vpcId,
      LoadBalancerArns: aws.balancers.has(it.balancer) ? [it.balancer] : [],
    }));
    if (!arn) return answer;
    need(aws.balancers, arn);
    return { ...answer, TargetGroups: answer.TargetGroups.filter((it) => it.LoadBalancerArns.includes(arn)) };
  },

  DescribeTags: (aws, input) =>
    describeTags(input.ResourceArns, 'ResourceArn', (id) =>
      need(id.includes(':targetgroup/') ? aws.targetGroups : aws.balancers, id),
    ),

  DeleteLoadBalancer: (aws, input) => remove(aws.balancers, input.LoadBalancerArn),

  DeleteTargetGroup(aws, { TargetGroupArn }) {
    if (aws.balancers.has(aws.targetGroups.get(TargetGroupArn)?.balancer)) {
      throw awsError(
        'ResourceInUseException',
        `Target group '${TargetGroupArn}' is currently in use by a listener or a rule`,
      );
    }
    aws.targetGroups.delete(TargetGroupArn);
    return {};
  },
};
