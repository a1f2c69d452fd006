import type { Instance } from '@aws-sdk/client-ec2';
import {
  GetAWSDefaultServiceQuotaCommand,
  GetServiceQuotaCommand,
  ServiceQuotasClient,
} from '@aws-sdk/client-service-quotas';
import type { InstanceType, Pool } from '../../../plan/plan.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import { listClusters } from '../cluster/describe.ts';
import { listInstances } from '../nodes/instances.ts';
import { type Checklist, type Finding, refuse } from './checklist.ts';
import { P_SPOT, P5_SPOT, type Quota, quotaOf } from './quota-codes.ts';

const CLUSTERS_QUOTA = 'L-1194D53C';
const GROUP_SIZE_QUOTA = 'L-BD136A63';
/** The lowest default that it has had. */
const SURE_GROUP_SIZE = 100;

export interface Demand {
  pool: string;
  amount: number;
}

/** An account that never had a quota changed may have no value of its own. */
async function readQuota(
  world: Pick<World, 'aws'>,
  ServiceCode: string,
  QuotaCode: string,
): Promise<{ name: string; limit: number }> {
  const client = world.aws(ServiceQuotasClient);
  const { Quota } =
    (await tolerate(client.send(new GetServiceQuotaCommand({ ServiceCode, QuotaCode })), 'missing')) ??
    (await client.send(new GetAWSDefaultServiceQuotaCommand({ ServiceCode, QuotaCode })));
  if (Quota?.Value === undefined) throw new Error(`Service Quotas gave no value for ${QuotaCode}`);
  return { name: Quota.QuotaName ?? '', limit: Quota.Value };
}

export async function limitOf(world: Pick<World, 'aws'>, service: string, code: string): Promise<number> {
  return (await readQuota(world, service, code)).limit;
}

/**
 * Gives whether spot P5 counts against a quota of its own, as the EC2 guide says. Some accounts instead call the other
 * quota "All P Spot Instance Requests" and run P5 under it, though they list both: there the higher is taken to apply.
 */
async function checkSpotP(world: World): Promise<Finding<boolean>> {
  const [general, p5] = await Promise.all([
    readQuota(world, 'ec2', P_SPOT),
    tolerate(readQuota(world, 'ec2', P5_SPOT), 'missing'),
  ]);
  const inForce = p5 && (!general.name.startsWith('All P Spot') || p5.limit > general.limit) ? p5 : general;
  return { detail: `P5 counts against ${inForce.name}`, value: inForce === p5 };
}

const isSpotP = ({ nodes }: Pool): boolean => nodes?.capacity.type === 'spot' && nodes.instanceType.startsWith('p');

/** For each pool, the earlier ones that must be released first so that the rest fit in `room`. */
export function takeTurns(demands: Demand[], room: number): [pool: string, after: string[]][] {
  let first = 0;
  let held = 0;
  return demands.map(({ pool, amount }, index) => {
    held += amount;
    while (held > room && first < index) held -= demands[first++]?.amount ?? 0;
    return [pool, demands.slice(0, first).map((earlier) => earlier.pool)];
  });
}

function vcpusInUse(instances: Instance[], { code }: Quota, splitP: boolean | undefined): number {
  return instances
    .filter(({ InstanceType = '', InstanceLifecycle }) => {
      return (
        InstanceLifecycle !== 'capacity-block' &&
        quotaOf(InstanceType, InstanceLifecycle === 'spot', splitP)?.code === code
      );
    })
    .reduce((sum, { CpuOptions }) => sum + (CpuOptions?.CoreCount ?? 0) * (CpuOptions?.ThreadsPerCore ?? 1), 0);
}

/** Gives the vCPUs that are free for pools. Those that others use now may be free later, so they refuse nothing. */
async function checkVcpus(
  world: World,
  quota: Quota,
  need: number,
  fixed: number,
  inUse: (quota: Quota) => Promise<number>,
): Promise<Finding<number>> {
  const limit = await limitOf(world, 'ec2', quota.code);
  if (need + fixed > limit) {
    refuse(
      `${need + fixed} vCPUs are needed at once, and the quota is ${limit}: ask Service Quotas to raise ${quota.code}`,
    );
  }
  const used = await inUse(quota);
  return {
    detail: `${need + fixed} vCPUs are needed at once; the quota is ${limit}, with ${used} in use`,
    value: limit - used - fixed,
  };
}

/** Checks each vCPU quota, and gives the turns that pools must take under it. Reserved nodes need no further quota. */
export async function checkQuotas(
  world: World,
  list: Checklist,
  pools: Pool[],
  systemNode: InstanceType | undefined,
): Promise<[pool: string, after: string[]][]> {
  const splitP = pools.some(isSpotP) ? await list.run('quotas for spot P', () => checkSpotP(world)) : undefined;
  const groups = new Map<string, { quota: Quota; demands: Demand[]; fixed: number }>();
  const system = systemNode && quotaOf(systemNode.name, false);
  if (system) groups.set(system.code, { quota: system, demands: [], fixed: systemNode.vcpus });
  for (const pool of pools) {
    const { id, count, nodes } = pool;
    if (!nodes?.hardware || 'id' in nodes.capacity || (isSpotP(pool) && splitP === undefined)) continue;
    const quota = quotaOf(nodes.instanceType, nodes.capacity.type === 'spot', splitP);
    if (!quota) {
      await list.run(`quota of pool ${id}`, () =>
        Promise.reject(new Error(`no quota is known for ${nodes.instanceType}`)),
      );
      continue;
    }
    const group = groups.get(quota.code) ?? { quota, demands: [], fixed: 0 };
    group.demands.push({ pool: id, amount: count * nodes.hardware.vcpus });
    groups.set(quota.code, group);
  }
  let instances: Promise<Instance[]> | undefined;
  const inUse = async (quota: Quota): Promise<number> => {
    instances ??= listInstances(world, [{ Name: 'instance-state-name', Values: ['pending', 'running'] }]);
    return vcpusInUse(await instances, quota, splitP);
  };
  const turns = [...groups.values()].map(async ({ quota, demands, fixed }) => {
    const need = Math.max(0, ...demands.map(({ amount }) => amount));
    const room = await list.run(`quota for ${quota.name}`, () => checkVcpus(world, quota, need, fixed, inUse));
    return takeTurns(demands, room ?? Number.POSITIVE_INFINITY);
  });
  return (await Promise.all(turns)).flat();
}

export async function checkClusterQuota(world: World): Promise<Finding> {
  const [limit, clusters] = await Promise.all([limitOf(world, 'eks', CLUSTERS_QUOTA), listClusters(world)]);
  const detail = `the region has ${clusters.length} of the ${limit} clusters that its quota allows`;
  if (clusters.length >= limit) refuse(`${detail}: delete one, or ask Service Quotas to raise ${CLUSTERS_QUOTA}`);
  return { detail };
}

/** EKS would refuse the node group only after the run had paid for a control plane. */
export async function checkGroupSize(world: World, list: Checklist, pools: Pool[]): Promise<void> {
  const largest = Math.max(0, ...pools.map(({ count }) => count));
  if (largest <= SURE_GROUP_SIZE) return;
  await list.run('quota for nodes in a pool', async () => {
    const limit = await limitOf(world, 'eks', GROUP_SIZE_QUOTA);
    const detail = `the largest pool has ${largest} nodes, and the quota is ${limit}`;
    if (largest > limit) refuse(`${detail}: ask Service Quotas to raise ${GROUP_SIZE_QUOTA}`);
    return { detail };
  });
}
