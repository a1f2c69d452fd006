import { CreateLaunchTemplateCommand, EC2Client } from '@aws-sdk/client-ec2';
import type { CapacityTypes, TaintEffect } from '@aws-sdk/client-eks';
import type { Capacity } from '../../../plan/plan.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { ClusterNote } from '../cluster-note.ts';
import { tagList } from '../tags.ts';
import { amiTypeOf, launchTemplateData, type NodeSpec } from './launch-template.ts';
import { createNodeGroup } from './node-groups.ts';

const CAPACITY_TYPES: Record<Capacity['type'], CapacityTypes> = {
  'on-demand': 'ON_DEMAND',
  reservation: 'ON_DEMAND',
  spot: 'SPOT',
  block: 'CAPACITY_BLOCK',
};

const EFFECTS: Record<string, TaintEffect> = {
  NoSchedule: 'NO_SCHEDULE',
  NoExecute: 'NO_EXECUTE',
  PreferNoSchedule: 'PREFER_NO_SCHEDULE',
};

export interface Launch {
  nodeGroup: string;
  template: string;
  subnets: string[];
  count: number;
  spec: NodeSpec;
}

/** Makes the template and asks for the node group. False when EKS will not take the group now. */
export async function launchNodes(world: World, cluster: ClusterNote, launch: Launch): Promise<boolean> {
  const { nodeGroup, template, subnets, count, spec } = launch;
  const createTemplate = new CreateLaunchTemplateCommand({
    LaunchTemplateName: template,
    LaunchTemplateData: launchTemplateData(spec, cluster),
    TagSpecifications: [{ ResourceType: 'launch-template', Tags: tagList(spec.tags) }],
  });
  await tolerate(world.aws(EC2Client).send(createTemplate), 'exists');
  return createNodeGroup(world, {
    clusterName: cluster.name,
    nodegroupName: nodeGroup,
    launchTemplate: { name: template, version: '1' },
    subnets,
    // Auto Scaling refuses to take an instance away from a group that is at its minimum.
    scalingConfig: { minSize: 0, maxSize: count, desiredSize: count },
    amiType: spec.image ? undefined : amiTypeOf(spec.hardware),
    capacityType: CAPACITY_TYPES[spec.capacity.type],
    labels: spec.labels,
    taints: spec.taints.map(({ key, value, effect }) => ({ key, value, effect: EFFECTS[effect] })),
    tags: spec.tags,
  });
}
