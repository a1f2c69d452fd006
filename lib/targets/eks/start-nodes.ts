import { AutoScalingClient, UpdateAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import type { Instance } from '@aws-sdk/client-ec2';
import type { Nodegroup } from '@aws-sdk/client-eks';
import { laneCount } from '../../plan/lanes.ts';
import type { Pool } from '../../plan/plan.ts';
import { inRegion, POLLER_PRICE } from '../../plan/prices.ts';
import { faultOf } from '../../runtime/aws-errors.ts';
import { timestamp } from '../../runtime/clock.ts';
import { messageOf, PermanentError } from '../../runtime/errors.ts';
import { DONE, type NodesStarted, type Run, wait } from '../target.ts';
import { type ClusterNote, clusterOf } from './cluster-note.ts';
import { amendMeters, METERS, openMeter } from './meters.ts';
import { type Failure, failuresOf, isShortage, nextAttempt } from './nodes/attempts.ts';
import { idOf, isRunning, isTerminated, poolInstances } from './nodes/instances.ts';
import { launchPool } from './nodes/launch-pool.ts';
import { describeNodeGroup, failureOf } from './nodes/node-groups.ts';
import { type Attempt, type Fleet, nodeGroupName, nodesOf, POOL_NOTES } from './nodes/pool-notes.ts';
import { failedLaunch, listScalingGroups, membersOf, nameOf } from './nodes/scaling-groups.ts';
import { stopNodeGroups } from './nodes/stop-pool.ts';
import { zonesToTry } from './nodes/zones.ts';

const POLL_SECONDS = 10;
/** Auto Scaling launches, or says why not, within a minute or two. */
const SILENCE_MINUTES = 10;
/** What a launch names has only just been made, and EKS, EC2 and IAM may each refuse it until they know of it. */
const SETTLING_MS = { request: 60_000, launch: 240_000 };
/** The largest types take many minutes to shut down. */
const SHUTDOWN_MS = 20 * 60_000;

const sizeOf = (pool: Pool): string => `${pool.count} x ${nodesOf(pool).instanceType}`;

async function currentAttempt(run: Run, pool: Pool): Promise<Attempt> {
  const attempts = await run.state.all<Attempt>(POOL_NOTES.attempts(pool.id));
  const now = run.world.clock.now();
  const latest = attempts.toSorted((a, b) => a.number - b.number).at(-1);
  if (latest) return latest;
  const [zone = ''] = await zonesToTry(run, pool);
  const patient = pool.after.length > 0;
  return saveAttempt(run, pool, { number: 0, zone, patient, since: now, notBefore: now, failures: {} });
}

const saveAttempt = (run: Run, pool: Pool, attempt: Attempt): Promise<Attempt> =>
  run.state.create(`${POOL_NOTES.attempts(pool.id)}/${attempt.number}`, attempt);

/** Releases a partial fleet, and bills only for the instances that it had. */
async function abandon(run: Run, cluster: ClusterNote, pool: Pool, attempt: number): Promise<void> {
  const instances = await stopNodeGroups(run, cluster.name, pool.id, [nodeGroupName(run, pool.id, attempt)]);
  const endedAt = timestamp(run.world.clock);
  await amendMeters(run, METERS.attempt(pool.id, attempt), { count: instances.length, endedAt });
}

async function mustWaitForQuota(run: Run, pool: Pool, { patient, notBefore }: Attempt): Promise<boolean> {
  if (!patient || run.world.clock.now() - notBefore > SHUTDOWN_MS) return false;
  const earlier = await Promise.all([pool.id, ...pool.after].map((id) => poolInstances(run, id)));
  return !earlier.flat().every(isTerminated);
}

async function begin(run: Run, cluster: ClusterNote, pool: Pool, attempt: Attempt): Promise<NodesStarted> {
  const wanted = sizeOf(pool);
  if (attempt.number > 0) await abandon(run, cluster, pool, attempt.number - 1);
  if (attempt.end === 'refused')
    return { status: 'failed', reason: `${wanted} cannot be launched in ${failuresOf(attempt)}` };
  if (attempt.end) return { status: 'no-capacity', reason: `no capacity for ${wanted}. ${failuresOf(attempt)}` };
  const pause = Math.ceil((attempt.notBefore - run.world.clock.now()) / 1000);
  if (pause > 0) return wait(pause, `capacity for ${wanted}`);
  if (await mustWaitForQuota(run, pool, attempt)) return wait(2 * POLL_SECONDS, 'earlier nodes to free their quota');
  try {
    if (await launchPool(run, cluster, pool, attempt)) return wait(POLL_SECONDS, `${wanted} in ${attempt.zone}`);
  } catch (error) {
    if (!(error instanceof PermanentError || faultOf(error) === 'invalid')) throw error;
    const now = run.world.clock.now();
    const since = await run.state.create(POOL_NOTES.refusedSince(pool.id, attempt.number), now);
    const message = messageOf(error);
    if (now - since >= SETTLING_MS.request)
      return moveOn(run, cluster, pool, attempt, { message, shortage: isShortage(message) });
  }
  return wait(POLL_SECONDS, `EKS to take a node group for ${wanted}`);
}

async function moveOn(
  run: Run,
  cluster: ClusterNote,
  pool: Pool,
  attempt: Attempt,
  failure: Failure,
): Promise<NodesStarted> {
  run.world.log.warn('A pool was not launched', { pool: pool.id, attempt: attempt.number, cause: failure.message });
  const zones = await zonesToTry(run, pool);
  const limits = { zones, waitSeconds: run.plan.limits.capacityWaitSeconds, now: run.world.clock.now() };
  return begin(run, cluster, pool, await saveAttempt(run, pool, nextAttempt(attempt, failure, limits)));
}

async function accept(
  run: Run,
  pool: Pool,
  { number: attempt, zone }: Attempt,
  group: string,
  instances: Instance[],
): Promise<void> {
  const { instanceType, capacity } = nodesOf(pool);
  const launchedAt = Math.min(...instances.map(({ LaunchTime }) => LaunchTime?.getTime() ?? run.world.clock.now()));
  // EKS would drain a spot node in mid-trial on a mere hint that it might be taken back.
  const keepSpot = new UpdateAutoScalingGroupCommand({ AutoScalingGroupName: group, CapacityRebalance: false });
  const pollers = {
    what: 'Lambda that watches trials',
    pool: pool.id,
    count: laneCount(run.plan, pool),
    price: inRegion(run.plan, POLLER_PRICE),
  };
  await Promise.all([
    openMeter(run, METERS.pollers(pool.id), pollers),
    capacity.type === 'spot' && run.world.aws(AutoScalingClient).send(keepSpot),
    amendMeters(run, METERS.attempt(pool.id, attempt), { startedAt: new Date(launchedAt).toISOString() }),
    run.state.put(`environment-of-pool/${pool.id}`, {
      instanceType,
      zone,
      ami: instances[0]?.ImageId,
      capacity: capacity.type,
    }),
  ]);
  await run.state.create<Fleet>(POOL_NOTES.fleet(pool.id), { attempt, instances: instances.map(idOf) });
}

/** EKS itself reports a failed launch only after 20 minutes or more, while the part that did launch is billed. */
async function findFailure(run: Run, nodeGroup: Nodegroup, group: string | undefined): Promise<Failure | undefined> {
  const final = failureOf(nodeGroup);
  const message = (group && (await failedLaunch(run.world, group))) || final;
  const age = run.world.clock.now() - (nodeGroup.createdAt?.getTime() ?? Number.POSITIVE_INFINITY);
  if (message) {
    const shortage = isShortage(message);
    return shortage || final || age >= SETTLING_MS.launch ? { message, shortage } : undefined;
  }
  if (age < SILENCE_MINUTES * 60_000) return undefined;
  return { message: `the instances were not all launched in ${SILENCE_MINUTES} minutes`, shortage: true };
}

export async function startNodes(run: Run, pool: Pool): Promise<NodesStarted> {
  const { world } = run;
  const [cluster, fleet, attempt] = await Promise.all([
    clusterOf(run),
    run.state.get<Fleet>(POOL_NOTES.fleet(pool.id)),
    currentAttempt(run, pool),
  ]);
  if (fleet) return DONE;
  const name = nodeGroupName(run, pool.id, attempt.number);
  const nodeGroup = attempt.end ? undefined : await describeNodeGroup(world, cluster.name, name);
  if (!nodeGroup) return begin(run, cluster, pool, attempt);

  const [[group], instances] = await Promise.all([
    listScalingGroups(world, cluster.name, name),
    poolInstances(run, pool.id),
  ]);
  const members = new Set(membersOf(group));
  const launched = instances.filter((instance) => isRunning(instance) && members.has(idOf(instance)));
  if (group && launched.length >= pool.count) {
    await accept(run, pool, attempt, nameOf(group), launched);
    return DONE;
  }
  const failure = await findFailure(run, nodeGroup, group && nameOf(group));
  return failure
    ? moveOn(run, cluster, pool, attempt, failure)
    : wait(POLL_SECONDS, `${sizeOf(pool)} in ${attempt.zone}`);
}
