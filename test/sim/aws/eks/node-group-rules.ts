import { copy } from '../../copy.ts';
import { typeOf } from '../ec2/instance-types.ts';
import { checkLaunch } from '../ec2/launch.ts';
import { templateOf, versionNumber } from '../ec2/templates.ts';
import { notImplemented } from '../errors.ts';
import { GROUP_SIZE_QUOTA, quotaValue } from '../service-quotas.ts';
import { EFFECTS } from './nodes.ts';
import { invalidParameter, invalidRequest } from './requests.ts';

const AMI_TYPE =
  /^(?:AL2023_(?:x86_64_(?:STANDARD|NVIDIA|NEURON)|ARM_64_(?:STANDARD|NVIDIA))|BOTTLEROCKET_(?:x86_64|ARM_64)(?:_NVIDIA)?)$/;
const MARKETS = { ON_DEMAND: 'on-demand', SPOT: 'spot', CAPACITY_BLOCK: 'capacity-block' };
const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;

export function checkScaling(aws, { minSize, maxSize, desiredSize }) {
  const most = quotaValue(aws, GROUP_SIZE_QUOTA);
  if (!(minSize >= 0 && maxSize >= 1 && minSize <= desiredSize && desiredSize <= maxSize && maxSize <= most)) {
    throw invalidParameter(`Invalid scaling config: min ${minSize}, desired ${desiredSize}, max ${maxSize}`);
  }
  return { min: minSize, max: maxSize, desired: desiredSize };
}

export function checkLabels({ labels = {}, taints = [] }) {
  for (const [key, value] of Object.entries(labels)) {
    const reserved = /(^|\.)(kubernetes\.io|k8s\.io|eks\.amazonaws\.com)\//.test(key);
    if (reserved || key.length > 63 || !value || !LABEL_VALUE.test(value))
      throw invalidParameter(`Invalid label ${key}=${value}`);
  }
  for (const { key, value = '', effect } of taints) {
    if (!key || key.length > 63 || !LABEL_VALUE.test(value) || !EFFECTS[effect])
      throw invalidParameter(`Invalid taint ${key}`);
  }
  return copy({ labels, taints });
}

/** EKS passes EC2's refusals on in its own error. */
function asEks(wrap, check) {
  try {
    return check();
  } catch (error) {
    throw error.$metadata ? wrap(`${error.name}: ${error.message}`) : error;
  }
}

function checkTemplate(data, input) {
  const forbidden = {
    IamInstanceProfile: data.IamInstanceProfile,
    SubnetId: data.NetworkInterfaces?.some((it) => it.SubnetId),
    'a spot request': data.InstanceMarketOptions?.MarketType === 'spot',
    HibernationOptions: data.HibernationOptions,
    InstanceInitiatedShutdownBehavior: data.InstanceInitiatedShutdownBehavior,
  };
  const [what] = Object.entries(forbidden).find(([, present]) => present) ?? [];
  if (what) throw invalidRequest(`The launch template of a node group cannot specify ${what}`);
  if (input.diskSize !== undefined || input.remoteAccess) {
    throw invalidParameter('Disk size and remote access must be specified within the launch template.');
  }
  if (data.InstanceType && input.instanceTypes?.length) {
    throw invalidRequest('Cannot specify instance types in both the launch template and the request');
  }
  if (data.ImageId && ((input.amiType ?? 'CUSTOM') !== 'CUSTOM' || input.version || input.releaseVersion)) {
    throw invalidParameter(
      'You cannot specify an AMI type, version or release version when specifying an image id in your launch template.',
    );
  }
  const userData = Buffer.from(data.UserData ?? '', 'base64').toString();
  const merged = userData && !data.ImageId && !input.amiType?.startsWith('BOTTLEROCKET');
  if (merged && !/^Content-Type: multipart\/mixed;\s*boundary=/im.test(userData)) {
    throw invalidRequest('User data was not in the MIME multipart format.');
  }
}

function imageFor(aws, { ImageId }, amiType = 'AL2023_x86_64_STANDARD') {
  if (ImageId) {
    if (!aws.images.has(ImageId)) throw invalidRequest(`The image id '[${ImageId}]' does not exist`);
    return { ...aws.images.get(ImageId), amiType: 'CUSTOM' };
  }
  if (!AMI_TYPE.test(amiType))
    throw invalidParameter(`AMI Type ${amiType} is not supported for this Kubernetes version`);
  const arch = amiType.includes('ARM_64') ? 'arm64' : 'x86_64';
  const driver = /NVIDIA|NEURON/.exec(amiType)?.[0].toLowerCase() ?? 'none';
  const id = `ami-0${Buffer.from(arch.slice(0, 3) + driver.padEnd(5).slice(0, 5)).toString('hex')}`;
  return { id, amiType, arch, driver, rootDevice: '/dev/xvda', size: 20 };
}

/** EKS adds the cluster's security group only to a template that names none. */
function withClusterGroup(data, groupId) {
  const interfaces = data.NetworkInterfaces ?? [];
  if (data.SecurityGroupIds?.length || interfaces.some((it) => it.Groups?.length)) return data;
  if (!interfaces.length) return { ...data, SecurityGroupIds: [groupId] };
  return { ...data, NetworkInterfaces: interfaces.map((it) => ({ ...it, Groups: [groupId] })) };
}

/** What the node group's instances will be launched with, or CreateNodegroup's refusal. */
export function resolveLaunch(aws, cluster, input) {
  const { subnets = [], launchTemplate: spec, capacityType = 'ON_DEMAND' } = input;
  if (!subnets.length || subnets.some((id) => aws.subnets.get(id)?.vpcId !== cluster.vpc.vpcId)) {
    throw invalidParameter(`The subnets [${subnets}] must exist in the cluster's VPC`);
  }
  let data = { BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: input.diskSize ?? 20 } }] };
  let template = null;
  if (spec) {
    const found = asEks(invalidParameter, () =>
      templateOf(aws, { LaunchTemplateId: spec.id, LaunchTemplateName: spec.name }),
    );
    const version = asEks(invalidParameter, () => versionNumber(found, spec.version));
    template = { id: found.id, name: found.name, version: `${version}` };
    data = found.versions[version - 1];
    checkTemplate(data, input);
  }
  const market = MARKETS[capacityType];
  if (!market) throw invalidParameter(`Invalid capacity type ${capacityType}`);
  const block = data.InstanceMarketOptions?.MarketType === 'capacity-block';
  const targeted = data.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId;
  if (block !== (market === 'capacity-block') || (block && !(targeted && data.InstanceType))) {
    throw invalidParameter(
      'CAPACITY_BLOCK needs a launch template with that market type, a reservation and an instance type',
    );
  }
  const names = data.InstanceType ? [data.InstanceType] : (input.instanceTypes ?? ['t3.medium']);
  const unknown = names.find((name) => !typeOf(aws, name));
  if (unknown) throw invalidParameter(`The following supplied instance types do not exist: [${unknown}]`);
  if (names.length > 1 && names.some((name) => typeOf(aws, name).accelerator)) {
    throw notImplemented(aws, 'node groups of several accelerated types');
  }
  const type = typeOf(aws, names[0]);
  const image = imageFor(aws, data, input.amiType);
  if (image.arch !== type.arch && !data.ImageId) {
    throw invalidParameter(`[${type.name}] is not a valid instance type for requested amiType ${image.amiType}`);
  }
  const launch = { data: withClusterGroup(data, cluster.groupId), type, image, market, cluster: cluster.id };
  asEks(invalidRequest, () => checkLaunch(aws, launch, subnets[0]));
  return { launch, template: template ?? undefined };
}
