import { parse } from 'yaml';
import { joinWaitingNodes, readyNodes } from './nodes.ts';
import {
  childrenOf,
  eksTags,
  idempotent,
  inUse,
  invalidParameter,
  listing,
  needActive,
  needChild,
} from './requests.ts';

const BOOTSTRAPPED = ['vpc-cni', 'coredns', 'kube-proxy'];
const DAEMON_SETS = ['vpc-cni', 'kube-proxy', 'eks-pod-identity-agent'];
const NAMES = [
  ...DAEMON_SETS,
  'coredns',
  'metrics-server',
  'aws-ebs-csi-driver',
  'aws-efs-csi-driver',
  'aws-fsx-csi-driver',
  'aws-mountpoint-s3-csi-driver',
];
const VERSION = 'v1.0.0-eksbuild.1';

const summary = ({ cluster, name }) => ({ cluster, name });
const isPending = (aws, addon) =>
  aws.addons.holds(addon) && ['CREATING', 'UPDATING', 'DEGRADED'].includes(addon.status);

/** An add-on becomes active `addonReady` after it is installed and some node is Ready. */
export function startAddons(aws, cluster) {
  const waiting = aws.addons.all((addon) => addon.cluster === cluster && !addon.starting && isPending(aws, addon));
  if (!waiting.length || !readyNodes(aws, cluster).length) return;
  for (const addon of waiting) {
    addon.starting = true;
    aws.after(aws.seconds.addonReady, () => {
      if (!isPending(aws, addon)) return;
      Object.assign(addon, { status: 'ACTIVE', issues: [] });
      aws.events.emit('addon-active', summary(addon));
    });
  }
}

function parseValues(text) {
  let values = {};
  try {
    if (text) values = parse(text);
    if (values.env?.ADDITIONAL_ENI_TAGS !== undefined) JSON.parse(values.env.ADDITIONAL_ENI_TAGS);
  } catch (error) {
    throw invalidParameter(`ConfigurationValue provided in request is not supported: ${error.message}`);
  }
  if (Object.values(values.env ?? {}).some((value) => typeof value !== 'string')) {
    throw invalidParameter('ConfigurationValue provided in request is not supported: env values must be strings');
  }
  return values;
}

const view = (addon) => ({
  addon: {
    addonName: addon.name,
    clusterName: addon.cluster,
    addonArn: addon.arn,
    addonVersion: addon.version,
    status: addon.status,
    health: { issues: addon.issues },
    configurationValues: addon.configurationValues,
    createdAt: new Date(addon.createdAt),
    tags: { ...addon.tags },
  },
});

function create(aws, input) {
  const { clusterName: cluster, addonName: name, addonVersion: version = VERSION, configurationValues } = input;
  const { bootstrapped } = needActive(aws, cluster);
  if (!NAMES.includes(name)) throw invalidParameter(`Addon ${name} specified is not supported`);
  if (aws.addons.has(`${cluster}/${name}`)) throw inUse('Addon already exists.');
  const addon = aws.addons.add({
    id: `${cluster}/${name}`,
    arn: aws.arn('eks', `addon/${cluster}/${name}/${aws.newUuid()}`),
    cluster,
    name,
    version,
    configurationValues,
    values: parseValues(configurationValues),
    status: 'CREATING',
    issues: [],
    tags: eksTags(input.tags),
  });
  const answer = view(addon);
  const conflicts = bootstrapped && BOOTSTRAPPED.includes(name) && input.resolveConflicts !== 'OVERWRITE';
  if (conflicts || aws.fails('addon')) {
    const issues = [{ code: 'ConfigurationConflict', message: 'Conflicts found when trying to apply.' }];
    Object.assign(addon, { status: 'CREATE_FAILED', values: {}, issues });
    return answer;
  }
  aws.events.emit('addon-created', summary(addon));
  joinWaitingNodes(aws, cluster);
  startAddons(aws, cluster);
  if (!DAEMON_SETS.includes(name)) {
    aws.after(aws.seconds.healthCheck, () => {
      if (addon.starting || addon.status !== 'CREATING') return;
      const issues = [{ code: 'InsufficientNumberOfReplicas', message: 'No nodes are available to schedule pods.' }];
      Object.assign(addon, { status: 'DEGRADED', issues });
    });
  }
  return answer;
}

const addonOf = (aws, input) => needChild(aws, aws.addons, input.clusterName, input.addonName);

export const operations = {
  CreateAddon: (aws, input) => idempotent(aws, 'CreateAddon', input, () => create(aws, input)),
  DescribeAddon: (aws, input) => view(addonOf(aws, input)),
  ListAddons: (aws, input) =>
    listing(aws, childrenOf(aws, aws.addons, input.clusterName), input, 'addons', (it) => it.name),

  UpdateAddon: (aws, input) =>
    idempotent(aws, 'UpdateAddon', input, () => {
      const addon = addonOf(aws, input);
      if (['CREATING', 'UPDATING', 'DELETING'].includes(addon.status)) {
        throw inUse(`Addon ${addon.name} cannot be updated as it is currently in ${addon.status} state`);
      }
      const { configurationValues = addon.configurationValues, addonVersion: version = addon.version } = input;
      const values = parseValues(configurationValues);
      Object.assign(addon, { configurationValues, values, version, status: 'UPDATING', starting: false });
      startAddons(aws, addon.cluster);
      return { update: { id: aws.newUuid(), status: 'InProgress', type: 'AddonUpdate' } };
    }),

  DeleteAddon(aws, input) {
    const addon = addonOf(aws, input);
    addon.status = 'DELETING';
    aws.after(aws.seconds.healthCheck, () => {
      if (!aws.addons.holds(addon)) return;
      aws.addons.delete(addon.id);
      aws.events.emit('addon-deleted', summary(addon));
    });
    return view(addon);
  },

  DescribeAddonVersions(aws, input) {
    const names = NAMES.filter((name) => !input.addonName || name === input.addonName);
    const compatibilities = [{ clusterVersion: input.kubernetesVersion, defaultVersion: true }];
    return listing(aws, names, input, 'addons', (addonName) => ({
      addonName,
      addonVersions: [{ addonVersion: VERSION, architecture: ['amd64', 'arm64'], compatibilities }],
    }));
  },
};
