import { SYSTEM_NODE } from '../../plan/catalogue.ts';
import type { InstanceType, Plan, Pool } from '../../plan/plan.ts';
import { CONTROL_PLANE_PRICES } from '../../plan/prices.ts';
import { deploymentOf } from '../../runtime/deployment.ts';
import type { World } from '../../runtime/world.ts';
import type { Preflight } from '../target.ts';
import { Checklist, type Finding, refuse } from './checks/checklist.ts';
import { liveHardware } from './checks/hardware.ts';
import { checkImages } from './checks/images.ts';
import { checkPool, type Reserved } from './checks/pool.ts';
import { checkPriceLevel } from './checks/prices.ts';
import { checkClusterQuota, checkGroupSize, checkQuotas, type Demand, takeTurns } from './checks/quota.ts';
import { checkSecret } from './checks/secret.ts';
import { checkVersion } from './checks/version.ts';
import { jobPolicy } from './cluster/job-policy.ts';
import { checkStorage } from './storage/preflight.ts';
import { subnetsOf, suitsControlPlane } from './subnets.ts';

type Replan = (types: InstanceType[]) => Promise<Plan>;

/** STS's limit on a session policy. */
const POLICY_CHARACTERS = 2048;

async function withLiveHardware(world: World, list: Checklist, plan: Plan, replan: Replan): Promise<Plan> {
  const names = new Set([SYSTEM_NODE.name, ...plan.pools.flatMap(({ nodes }) => nodes?.instanceType ?? [])]);
  const found = await Promise.all([...names].map((name) => liveHardware(world, list, name)));
  const types = found.filter((type) => type !== undefined);
  const fitted = await list.run('jobs fit their nodes', async () => ({
    detail: 'they do',
    value: await replan(types),
  }));
  const typeNamed = (wanted: string): InstanceType | undefined => types.find(({ name }) => name === wanted);
  // So that the other checks still speak of the real types when a job does not fit.
  const withFacts = (pool: Pool): Pool => {
    const type = pool.nodes && typeNamed(pool.nodes.instanceType);
    if (!pool.nodes || !type) return pool;
    return { ...pool, nodes: { ...pool.nodes, hardware: { ...type, price: pool.nodes.price ?? type.price } } };
  };
  const cluster = { ...plan.cluster, systemNode: typeNamed(SYSTEM_NODE.name) };
  return { ...(fitted ?? { ...plan, pools: plan.pools.map(withFacts) }), cluster };
}

/** Gives the zones of the deployment's subnets. */
async function checkNetwork(world: World): Promise<Finding<string[]>> {
  const subnets = await subnetsOf(world);
  const zones = subnets.filter(suitsControlPlane).map(({ zone }) => zone);
  if (zones.length < 2)
    refuse(`EKS needs subnets in two zones that it supports, and the deployment has ${zones.length}`);
  return { detail: `the control plane spans ${zones.join(', ')}`, value: subnets.map(({ zone }) => zone) };
}

function checkJobPolicy(world: World, plan: Plan): Finding {
  const { length } = jobPolicy(deploymentOf(world), plan, 'x'.repeat(26));
  const detail = `the jobs' policy takes ${length} of the ${POLICY_CHARACTERS} characters that AWS allows`;
  if (length > POLICY_CHARACTERS) refuse(`${detail}: use fewer datasets in one config`);
  return { detail };
}

/** Pools that name the same reservation share its instances. */
function reservationTurns(checked: { pool: Pool; reserved?: Reserved }[]): [string, string[]][] {
  const shared = new Map<string, { demands: Demand[]; room: number }>();
  for (const { pool, reserved } of checked) {
    if (!pool.nodes || !('id' in pool.nodes.capacity)) continue;
    const { demands = [] } = shared.get(pool.nodes.capacity.id) ?? {};
    const room = reserved?.available ?? 0;
    shared.set(pool.nodes.capacity.id, { demands: [...demands, { pool: pool.id, amount: pool.count }], room });
  }
  return [...shared.values()].flatMap(({ demands, room }) => takeTurns(demands, room));
}

export async function preflight(world: World, offline: Plan, replan: Replan): Promise<Preflight> {
  const list = new Checklist();
  const wanted = offline.cluster.version;
  const [plan, ours, support, priceLevel] = await Promise.all([
    withLiveHardware(world, list, offline, replan),
    list.run('subnets', () => checkNetwork(world)),
    list.run('Kubernetes version', () => checkVersion(world, wanted)),
    list.run('prices of the region', () => checkPriceLevel(world)),
    list.run('quota for clusters', () => checkClusterQuota(world)),
    list.run('pod identity', () => checkJobPolicy(world, offline)),
    checkImages(world, list, offline),
    ...offline.secrets.map((secret) => list.run('secrets', () => checkSecret(world, secret))),
  ]);
  const [checked, quotaTurns] = await Promise.all([
    Promise.all(plan.pools.map((pool) => checkPool(world, list, { plan, pool, ours }))),
    checkQuotas(world, list, plan.pools, plan.cluster.systemNode),
    checkGroupSize(world, list, plan.pools),
  ]);
  const turns = new Map([...quotaTurns, ...reservationTurns(checked)]);
  const pools = checked.map(({ pool }) => ({ ...pool, after: turns.get(pool.id) ?? pool.after }));
  // A version that could not be looked up is priced as the dearer kind, so that the cap holds.
  const price = CONTROL_PLANE_PRICES[(support?.extended ?? wanted !== undefined) ? 'extended' : 'standard'];
  const cluster = { ...plan.cluster, version: support?.version ?? wanted, price, priceLevel };
  const stored = await checkStorage(world, { ...plan, cluster, pools });
  return { plan: stored.plan, checks: [...list.checks, ...stored.checks] };
}
