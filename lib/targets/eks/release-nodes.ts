import { AutoScalingClient, TerminateInstanceInAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import pMap from 'p-map';
import type { Pool } from '../../plan/plan.ts';
import { tolerate } from '../../runtime/aws-errors.ts';
import type { Run } from '../target.ts';
import { clusterOf } from './cluster-note.ts';
import { closeMeters, METERS, shedMeters } from './meters.ts';
import { idOf, isRunning, poolInstances, terminate } from './nodes/instances.ts';
import { type Attempt, type Fleet, type Kept, nodeGroupName, POOL_NOTES } from './nodes/pool-notes.ts';
import { listScalingGroups, membersOf, nameOf, nodeGroupOf, resize } from './nodes/scaling-groups.ts';
import { stopNodeGroups } from './nodes/stop-pool.ts';

async function releaseAll(run: Run, pool: Pool): Promise<void> {
  const attempts = await run.state.all<Attempt>(POOL_NOTES.attempts(pool.id));
  if (attempts.length === 0) return;
  const names = attempts.filter(({ end }) => !end).map(({ number }) => nodeGroupName(run, pool.id, number));
  await stopNodeGroups(run, (await clusterOf(run)).name, pool.id, names);
  await closeMeters(run, METERS.pool(pool.id));
}

/** Lowering the group's size instead would let Auto Scaling choose the instances, and EKS drain them for minutes. */
async function shed(run: Run, pool: Pool, keep: number): Promise<void> {
  const { world } = run;
  const [fleet, unready = [], groups, instances] = await Promise.all([
    run.state.get<Fleet>(POOL_NOTES.fleet(pool.id)),
    run.state.get<string[]>(POOL_NOTES.overdue(pool.id)),
    clusterOf(run).then(({ name }) => listScalingGroups(world, name)),
    poolInstances(run, pool.id),
  ]);
  const group = fleet && groups.find((found) => nodeGroupOf(found) === nodeGroupName(run, pool.id, fleet.attempt));
  if (!fleet || !group) return;
  const desired = group.DesiredCapacity ?? 0;
  const count = Math.min(keep, desired);
  const members = membersOf(group);
  const running = new Set(instances.filter(isRunning).map(idOf));
  // Nodes that work, then the first fleet's. The order is the same for every copy of this step, however late.
  const rank = (id: string): string => `${Number(unready.includes(id))}${Number(!fleet.instances.includes(id))}${id}`;
  const kept = members
    .filter((id) => running.has(id))
    .sort((a, b) => rank(a).localeCompare(rank(b)))
    .slice(0, count);
  const leaving = members.filter((id) => !kept.includes(id)).slice(0, desired - count);
  const decrement = (InstanceId: string): Promise<unknown> => {
    const command = new TerminateInstanceInAutoScalingGroupCommand({
      InstanceId,
      ShouldDecrementDesiredCapacity: true,
    });
    // One that is already on its way out is refused as invalid.
    return tolerate(world.aws(AutoScalingClient).send(command), 'invalid');
  };
  const answers = await pMap(leaving, decrement, { concurrency: 16 });
  if (desired - answers.filter(Boolean).length > count) await resize(world, nameOf(group), count);
  const gone = instances.filter((instance) => !kept.includes(idOf(instance)));
  await Promise.all([
    // The lifecycle hook would keep them running, and billing, until they are drained.
    terminate(world, gone),
    run.state.put(POOL_NOTES.kept(pool.id), { count, gone: gone.map(idOf) } satisfies Kept),
  ]);
  await shedMeters(run, METERS.attempt(pool.id, fleet.attempt), count);
}

export function releaseNodes(run: Run, pool: Pool, keep: number): Promise<void> {
  return keep === 0 ? releaseAll(run, pool) : shed(run, pool, keep);
}
