import type { CapacityReservation } from '@aws-sdk/client-ec2';
import type { Plan, Pool, PoolNodes } from '../../../plan/plan.ts';
import type { World } from '../../../runtime/world.ts';
import { efaLayout } from '../nodes/efa-layout.ts';
import { describeAmi, describeReservation } from '../nodes/named-resources.ts';
import { zonesOffering } from '../subnets.ts';
import { type Checklist, type Finding, refuse } from './checklist.ts';

const MINUTE = 60_000;
/** EKS scales a block's node group down this long before the block ends. */
const BLOCK_MARGIN_MS = 40 * MINUTE;
/** About when a run asks for its first nodes. */
const CLUSTER_MS = 10 * MINUTE;

/** What the later checks need of a reservation. */
export interface Reserved {
  zone: string;
  /** Unknown for one that has not started. */
  available?: number;
}

function checkHardware({ instanceType, hardware, efa }: PoolNodes): Finding {
  if (!hardware) refuse(`nothing is known of ${instanceType}: it is not in the catalogue, and EC2 did not describe it`);
  if (!hardware.price) refuse(`${instanceType} has no known price, so limits.maxCost could not hold: set nodes.price`);
  if (efa && !efaLayout(hardware)) {
    const shape = `${hardware.networkCards} network cards and ${hardware.efaInterfaces} EFAs`;
    refuse(`no EFA layout is known for ${instanceType}, which has ${shape}: set nodes.efa to false`);
  }
  return { detail: `${hardware.price.usdPerHour} USD an hour for each node (${hardware.price.source})` };
}

async function checkAmi(world: World, id: string, { hardware, diskGiB }: PoolNodes): Promise<Finding> {
  const { Name, State, Architecture, RootDeviceName, BlockDeviceMappings } = await describeAmi(world, id);
  const rootGiB = BlockDeviceMappings?.find(({ DeviceName }) => DeviceName === RootDeviceName)?.Ebs?.VolumeSize ?? 0;
  if (State !== 'available') refuse(`AMI ${id} is ${State}`);
  if (hardware && Architecture !== hardware.arch)
    refuse(`AMI ${id} is ${Architecture}, but ${hardware.name} is ${hardware.arch}`);
  if (rootGiB > diskGiB) refuse(`AMI ${id} needs a disk of ${rootGiB} GiB, but nodes.diskGiB is ${diskGiB}`);
  return { detail: Name ?? id };
}

function checkReservation(
  reservation: CapacityReservation,
  { nodes, count }: { nodes: PoolNodes; count: number },
  { now, waitSeconds }: { now: number; waitSeconds: number },
): Finding<Reserved> {
  const {
    CapacityReservationId: id,
    InstanceType,
    State,
    StartDate,
    EndDate,
    AvailabilityZone: zone = '',
  } = reservation;
  const isBlock = reservation.ReservationType === 'capacity-block';
  const available = State === 'active' ? reservation.AvailableInstanceCount : undefined;
  const usableUntil = EndDate && new Date(EndDate.getTime() - (isBlock ? BLOCK_MARGIN_MS : 0));
  const startsInTime = State === 'scheduled' && (StartDate?.getTime() ?? 0) <= now + CLUSTER_MS + waitSeconds * 1000;
  const problems = [
    isBlock !== (nodes.capacity.type === 'block') && `must be named as { ${isBlock ? 'block' : 'reservation'}: ${id} }`,
    InstanceType !== nodes.instanceType && `is for ${InstanceType}, not ${nodes.instanceType}`,
    State !== 'active' &&
      !startsInTime &&
      `is ${State}${State === 'scheduled' ? ` for ${StartDate?.toISOString()}` : ''}`,
    available !== undefined && available < count && `has ${available} instances free, and ${count} are needed`,
    usableUntil && usableUntil.getTime() <= now + CLUSTER_MS && `is usable only until ${usableUntil.toISOString()}`,
  ].filter(Boolean);
  if (problems.length > 0) refuse(`${id} ${problems.join('; it ')}`);
  const until = usableUntil ? `, usable until ${usableUntil.toISOString()}` : '';
  return { detail: `${id} is in ${zone}${until}`, value: { zone, available } };
}

async function checkZones(
  world: World,
  nodes: PoolNodes,
  ours: string[] | undefined,
  reserved?: Reserved,
): Promise<Finding<string[]>> {
  const { instanceType, zones: named } = nodes;
  if (reserved && named.length > 0 && !named.includes(reserved.zone)) {
    refuse(`the reservation is in ${reserved.zone}, but nodes.zones is ${named.join(', ')}`);
  }
  const wanted = reserved ? [reserved.zone] : named;
  const unknown = wanted.filter((zone) => !ours?.includes(zone));
  if (ours && unknown.length > 0)
    refuse(`the deployment has no subnet in ${unknown.join(', ')}: its zones are ${ours.join(', ')}`);
  // Types that are sold only as blocks need not be listed as offered.
  const offered = reserved ? wanted : await zonesOffering(world, instanceType);
  const candidates = wanted.length > 0 ? wanted : (ours ?? offered);
  const zones = candidates.filter((zone) => offered.includes(zone));
  if (zones.length === 0) {
    refuse(
      `${instanceType} is not offered in ${candidates.join(', ') || 'any zone'}; it is in ${offered.sort().join(', ') || 'no zone of this region'}`,
    );
  }
  return { detail: `${instanceType} is offered in ${zones.join(', ')}`, value: zones };
}

/** Checks a pool's nodes, and gives it the zones to try. `ours` are the zones of the deployment's subnets, if known. */
export async function checkPool(
  world: World,
  list: Checklist,
  { plan, pool, ours }: { plan: Plan; pool: Pool; ours?: string[] },
): Promise<{ pool: Pool; reserved?: Reserved }> {
  const { nodes, count } = pool;
  if (!nodes) return { pool };
  const { capacity, ami } = nodes;
  const timing = { now: world.clock.now(), waitSeconds: plan.limits.capacityWaitSeconds };
  const [reserved] = await Promise.all([
    'id' in capacity
      ? list.run(`reservation of pool ${pool.id}`, async () =>
          checkReservation(await describeReservation(world, capacity.id), { nodes, count }, timing),
        )
      : undefined,
    list.run(`nodes of pool ${pool.id}`, () => checkHardware(nodes)),
    ami && list.run(`AMI of pool ${pool.id}`, () => checkAmi(world, ami, nodes)),
  ]);
  const checked = await list.run(`zones of pool ${pool.id}`, () => checkZones(world, nodes, ours, reserved));
  // Zones that could not be learned stay as the config has them: none means that they are looked up at launch.
  const learned = 'id' in capacity ? reserved : ours;
  const zones = learned && checked ? checked : nodes.zones;
  return { pool: { ...pool, nodes: { ...nodes, zones } }, reserved };
}
