import type { Cluster } from '@aws-sdk/client-eks';
import type { RunRef } from '../../target.ts';
import { describeCluster } from '../cluster/describe.ts';
import { clusterLeases, isIn, moveLease, type SeenLease } from '../cluster/leases.ts';
import { CHOICE_NOTE, CLEARED_NOTE, type Cleared, type ClusterChoice } from '../cluster-note.ts';
import { isOwnedBy, resourceName } from '../tags.ts';
import type { Pass } from './pass.ts';

/** A cluster that was asked for this recently may exist without being listed. */
const APPEARS_WITHIN_MS = 90_000;

/** What a teardown may do with a cluster. */
export type Standing = { name: string; cluster?: Cluster } & (
  | { fate: 'delete'; leased: boolean }
  /** Only the run's own node groups and identities go. */
  | { fate: 'keep'; lease: SeenLease; until: number }
  | { fate: 'kept' | 'leave' | 'unknown' }
);

async function standingOf(
  run: RunRef,
  name: string,
  lease: SeenLease | undefined,
  cleared: Cleared | undefined,
): Promise<Standing> {
  const { world } = run;
  const cluster = await describeCluster(world, name);
  if (!lease) {
    const foreign = cluster && !isOwnedBy(run, cluster.tags);
    return foreign ? { name, cluster, fate: 'leave' } : { name, cluster, fate: 'delete', leased: false };
  }
  const held = isIn(lease.value, run.id, 'held');
  if (held && cleared?.cluster === name && cleared.keepUntil > world.clock.now() && cluster?.status === 'ACTIVE') {
    return { name, cluster, fate: 'keep', lease, until: cleared.keepUntil };
  }
  const current = held ? await moveLease(world, lease, { ...lease.value, state: 'deleting' }) : lease.value;
  if (isIn(current, run.id, 'held')) throw new Error('its lease is being written by another teardown');
  if (isIn(current, run.id, 'deleting', 'expired')) return { name, cluster, fate: 'delete', leased: true };
  return { name, cluster, fate: isIn(current, run.id, 'free') ? 'kept' : 'leave' };
}

/** Each cluster that the run can have touched. One whose owner cannot be learned is left, and is a leftover. */
export async function standingsOf(run: RunRef, pass: Pass, succeeded: boolean): Promise<Standing[]> {
  const { state, world } = run;
  const proof = succeeded ? state.get<Cleared>(CLEARED_NOTE) : undefined;
  const [known, choice] = await Promise.all([
    pass.attempt('listing', 'cluster lease', Promise.all([clusterLeases(world), proof])),
    pass.attempt('listing', 'cluster choice', state.get<ClusterChoice>(CHOICE_NOTE)),
  ]);
  const [leases = [], cleared] = known ?? [];
  const leased = leases.filter(({ value }) => value.runId === run.id).map(({ value }) => value.cluster);
  const names = new Set([choice?.name ?? resourceName(run), resourceName(run), ...leased]);
  return Promise.all(
    [...names].map(async (name): Promise<Standing> => {
      const lease = leases.find(({ value }) => value.cluster === name);
      const standing = known && (await pass.attempt('cluster', name, standingOf(run, name, lease, cleared)));
      if (!standing) return { name, fate: 'unknown' };
      if (
        !standing.cluster &&
        choice?.name === name &&
        world.clock.now() < (choice.requestedAt ?? 0) + APPEARS_WITHIN_MS
      ) {
        pass.leftovers.push({ type: 'cluster', id: name, detail: 'it was asked for moments ago, and may yet appear' });
      }
      return standing;
    }),
  );
}
