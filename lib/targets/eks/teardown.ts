import { DeleteClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import type { RunRef, TeardownPass } from '../target.ts';
import { dropLease } from './cluster/leases.ts';
import { closeMeters, METERS } from './meters.ts';
import { removeStorage } from './storage/teardown.ts';
import { findInterfaces, findPodIdentities, findVolumes } from './sweep/attachments.ts';
import { offerCluster } from './sweep/keep-warm.ts';
import { findLoadBalancers, findTargetGroups } from './sweep/load-balancers.ts';
import { clearInstances, clearNodeGroups, stopPools } from './sweep/nodes.ts';
import { type Found, Pass } from './sweep/pass.ts';
import { findLogGroups, findPlacementGroups, findSecurityGroups, findTemplates } from './sweep/remains.ts';
import { type Standing, standingsOf } from './sweep/scope.ts';

/** These take minutes to delete. */
const SLOW = ['node group', 'cluster'];

function findCluster({ world }: RunRef, { name, cluster }: Standing, empty: boolean): Found[] {
  if (!cluster) return [];
  const remove = (): Promise<unknown> => world.aws(EKSClient).send(new DeleteClusterCommand({ name }));
  return [{ id: name, detail: cluster.status, remove: empty && cluster.status !== 'DELETING' ? remove : undefined }];
}

/** Clusters are looked at first, so whatever one leaves as it goes is found by the listings that follow. */
async function removeCompute(run: RunRef, pass: Pass, succeeded: boolean): Promise<Standing[]> {
  const [standings] = await Promise.all([
    standingsOf(run, pass, succeeded),
    pass.attempt('instance', 'all pools', stopPools(run)),
  ]);
  const doomed = standings.filter(({ fate }) => fate === 'delete');
  const holder = { run, clusters: doomed.map(({ name }) => name) };

  const emptied = await Promise.all(standings.map((standing) => clearNodeGroups(run, pass, standing)));
  const instances = await clearInstances(holder, pass);

  // Before the cluster: an interface that is left pins the cluster's security group, which then outlives it.
  await Promise.all([
    pass.clear('network interface', findInterfaces(holder, instances)),
    pass.clear('volume', findVolumes(holder)),
    pass.clear('load balancer', findLoadBalancers(run.world, holder.clusters)),
    pass.clear(
      'pod identity association',
      standings.map((standing) => findPodIdentities(run, standing)),
    ),
  ]);

  const stage = { nodeGroupsGone: emptied.every(Boolean), clustersGone: doomed.every(({ cluster }) => !cluster) };
  await Promise.all([
    pass.clear(
      'cluster',
      doomed.map(async (standing) => findCluster(run, standing, emptied[standings.indexOf(standing)] === true)),
    ),
    pass.clear('target group', [findTargetGroups(run.world, holder.clusters)]),
    pass.clear('launch template', findTemplates(holder, stage)),
    pass.clear('placement group', findPlacementGroups(holder, stage)),
    pass.clear('security group', findSecurityGroups(holder, stage)),
    pass.clear('log group', findLogGroups(holder, stage)),
  ]);
  return standings;
}

/** A meter closes only on what this pass has seen for itself. */
async function closeEndedMeters(run: RunRef, pass: Pass, standings: Standing[]): Promise<void> {
  if (standings.some(({ fate }) => fate === 'keep' || fate === 'unknown')) return;
  const holds = (type: string): boolean => pass.leftovers.some((left) => left.type === type || left.type === 'listing');
  await Promise.all([
    holds('instance') || closeMeters(run, METERS.systemNode),
    holds('cluster') || closeMeters(run, METERS.controlPlane),
  ]);
}

/** With nothing else left: gives up each lease, and says whether a cluster stays warm. */
async function settleLeases(run: RunRef, pass: Pass, standings: Standing[]): Promise<boolean> {
  const kept = standings.map(async (standing): Promise<boolean> => {
    if (standing.fate === 'delete' && standing.leased) await dropLease(run.world, standing.name);
    if (standing.fate !== 'keep') return standing.fate === 'kept';
    if (await offerCluster(run, standing)) return true;
    pass.leftovers.push({ type: 'cluster', id: standing.name, detail: 'it cannot be kept warm' });
    return false;
  });
  return (await Promise.all(kept)).includes(true);
}

export async function teardown(run: RunRef, { succeeded }: { succeeded: boolean }): Promise<TeardownPass> {
  const pass = new Pass();
  const [standings, storage = []] = await Promise.all([
    removeCompute(run, pass, succeeded),
    pass.attempt('listing', 'storage', removeStorage(run)),
  ]);
  await pass.attempt('meter', 'cluster', closeEndedMeters(run, pass, standings));
  const { leftovers } = pass;
  leftovers.push(...storage);
  const kept = leftovers.length === 0 && (await pass.attempt('lease', run.id, settleLeases(run, pass, standings)));
  if (leftovers.length === 0) return { status: kept ? 'kept-warm' : 'clean' };
  return { status: 'remaining', leftovers, seconds: leftovers.some(({ type }) => SLOW.includes(type)) ? 45 : 15 };
}
