import {
  type Cluster,
  CreateClusterCommand,
  EKSClient,
  TagResourceCommand,
  type UnsupportedAvailabilityZoneException,
} from '@aws-sdk/client-eks';
import type { Environment } from '../../results/record.ts';
import { tolerate } from '../../runtime/aws-errors.ts';
import { deploymentOf } from '../../runtime/deployment.ts';
import { PermanentError } from '../../runtime/errors.ts';
import { DONE, type Progress, type Run, wait } from '../target.ts';
import { grantAdmin, grantPodIdentity } from './cluster/access.ts';
import { ensureManagedAddon, MANAGED_ADDONS } from './cluster/addons.ts';
import { chooseCluster } from './cluster/choose.ts';
import { describeCluster } from './cluster/describe.ts';
import { CHOICE_NOTE, CLUSTER_NOTE, type ClusterChoice, type ClusterNote } from './cluster-note.ts';
import { METERS, openMeter } from './meters.ts';
import { type Subnet, subnetsOf, suitsControlPlane } from './subnets.ts';
import { isOwnedBy, ownerTags } from './tags.ts';

/** No control plane is ready sooner. */
const QUIET_MS = 240_000;
const LIMIT_MINUTES = 40;

async function meterControlPlane(run: Run): Promise<void> {
  const { price } = run.plan.cluster;
  if (!price) throw new PermanentError('the preflight has not priced the control plane');
  await openMeter(run, `${METERS.controlPlane}/cluster`, { what: 'control plane', count: 1, price });
}

async function create(run: Run, name: string, subnets: Subnet[]): Promise<void> {
  const { roles, securityGroupId, publicAccessCidrs } = deploymentOf(run.world);
  const isPublic = publicAccessCidrs.length > 0;
  const command = new CreateClusterCommand({
    name,
    version: run.plan.cluster.version,
    roleArn: roles.cluster,
    resourcesVpcConfig: {
      subnetIds: subnets.map(({ id }) => id),
      securityGroupIds: [securityGroupId],
      endpointPrivateAccess: true,
      endpointPublicAccess: isPublic,
      publicAccessCidrs: isPublic ? publicAccessCidrs : undefined,
    },
    // The API's default mode has no access entries, and the role that creates the cluster never talks to it.
    accessConfig: { authenticationMode: 'API', bootstrapClusterCreatorAdminPermissions: false },
    tags: ownerTags(run),
  });
  await tolerate(run.world.aws(EKSClient).send(command), 'busy');
}

async function request(run: Run, choice: ClusterChoice): Promise<void> {
  const [subnets] = await Promise.all([
    subnetsOf(run.world).then((all) => all.filter(suitsControlPlane)),
    meterControlPlane(run),
    run.state.put(CHOICE_NOTE, { ...choice, requestedAt: run.world.clock.now() }),
  ]);
  try {
    await create(run, choice.name, subnets);
  } catch (error) {
    // EKS can be short of room in any zone, and then names those that would do.
    const { validZones = [] } = error as Partial<UnsupportedAvailabilityZoneException>;
    const valid = subnets.filter(({ zone }) => validZones.includes(zone));
    if (valid.length < 2) throw error;
    await create(run, choice.name, valid);
  }
}

async function takeOver(run: Run, cluster: Cluster): Promise<void> {
  const retag = new TagResourceCommand({ resourceArn: cluster.arn, tags: ownerTags(run) });
  await Promise.all([meterControlPlane(run), run.world.aws(EKSClient).send(retag)]);
}

async function configure(run: Run, name: string, cluster: Cluster, claimed: boolean): Promise<Progress> {
  const admins = claimed ? [] : deploymentOf(run.world).roles.clusterAdmins;
  const [addons, grants] = await Promise.all([
    Promise.all(MANAGED_ADDONS.map((addon) => ensureManagedAddon(run, name, addon))),
    Promise.all([grantPodIdentity(run, name), ...admins.map((admin) => grantAdmin(run, name, admin))]),
  ]);
  if (addons.includes(undefined) || grants.includes(false)) return wait(5, 'another update of the cluster');
  const { version = '', endpoint = '', certificateAuthority, kubernetesNetworkConfig, resourcesVpcConfig } = cluster;
  const environment: Environment = { kubernetes: version };
  for (const addon of addons) if (addon?.addonVersion) environment[`addon:${addon.addonName}`] = addon.addonVersion;
  await Promise.all([
    run.state.put('environment/eks', environment),
    run.state.create<ClusterNote>(CLUSTER_NOTE, {
      name,
      version,
      endpoint,
      certificateAuthority: certificateAuthority?.data ?? '',
      serviceCidr: kubernetesNetworkConfig?.serviceIpv4Cidr ?? '',
      securityGroupId: resourcesVpcConfig?.clusterSecurityGroupId ?? '',
      readyAt: run.world.clock.now(),
    }),
  ]);
  return DONE;
}

export async function createCluster(run: Run): Promise<Progress> {
  const choice = await chooseCluster(run);
  const { name, claimed, chosenAt } = choice;
  const age = run.world.clock.now() - chosenAt;
  const cluster = await describeCluster(run.world, name);
  if (age > LIMIT_MINUTES * 60_000) {
    throw new PermanentError(
      `cluster ${name} is not ready after ${LIMIT_MINUTES} minutes (${cluster?.status ?? 'absent'})`,
    );
  }
  if (!cluster) {
    if (claimed) throw new PermanentError(`the warm cluster ${name} has been deleted`);
    await request(run, choice);
    return wait(60, 'the control plane');
  }
  if (claimed) await takeOver(run, cluster);
  else if (!isOwnedBy(run, cluster.tags))
    throw new PermanentError(`a cluster named ${name} exists, and is not this run's`);
  if (cluster.status === 'ACTIVE') return configure(run, name, cluster, claimed);
  if (cluster.status === 'FAILED' || cluster.status === 'DELETING') {
    const issues = (cluster.health?.issues ?? []).map(({ code, message }) => `${code}: ${message}`);
    throw new PermanentError([`cluster ${name} is ${cluster.status}`, ...issues].join('; '));
  }
  return wait(age < QUIET_MS && !claimed ? 60 : 10, 'the control plane');
}
