import { deploymentOf } from '../../../runtime/deployment.ts';
import { sha256Of } from '../../../runtime/hash.ts';
import type { Run } from '../../target.ts';
import { CHOICE_NOTE, type ClusterChoice } from '../cluster-note.ts';
import { resourceName } from '../tags.ts';
import { describeCluster } from './describe.ts';
import { clusterLeases, isIn, moveLease } from './leases.ts';

/** Whatever stays with a warm cluster and could change a run. */
function settingsOf({ plan, world }: Run): string {
  const { subnetIds, securityGroupId, storageSecurityGroupId, publicAccessCidrs, roles } = deploymentOf(world);
  const addons = plan.addons.toSorted((a, b) => a.name.localeCompare(b.name));
  const drivers = [...new Set(plan.storage.map(({ type }) => type))].sort();
  const settings = [
    [plan.cluster.version, plan.cluster.systemNode?.name, addons, drivers, plan.mirror],
    [subnetIds, securityGroupId, storageSecurityGroupId, publicAccessCidrs, roles],
  ];
  return sha256Of(JSON.stringify(settings));
}

/** Takes the lease of a warm cluster, or failing that, of the one that the run will create. */
async function leaseCluster(run: Run): Promise<string> {
  const { id: runId, world } = run;
  const settings = settingsOf(run);
  const leases = await clusterLeases(world);
  const held = leases.find(({ value }) => isIn(value, runId, 'held'));
  if (held) return held.value.cluster;
  for (const seen of leases) {
    const { cluster, state, expiresAt = 0 } = seen.value;
    if (state !== 'free' || seen.value.settings !== settings || expiresAt <= world.clock.now()) continue;
    if ((await describeCluster(world, cluster))?.status !== 'ACTIVE') continue;
    if (isIn(await moveLease(world, seen, { cluster, settings, state: 'held', runId }), runId, 'held')) return cluster;
  }
  const cluster = resourceName(run);
  await moveLease(world, undefined, { cluster, settings, state: 'held', runId });
  return cluster;
}

/** Settles which cluster the run uses, before anything is created. */
export async function chooseCluster(run: Run): Promise<ClusterChoice> {
  const chosen = await run.state.get<ClusterChoice>(CHOICE_NOTE);
  if (chosen) return chosen;
  const name = run.plan.cluster.keepWarmSeconds ? await leaseCluster(run) : resourceName(run);
  return run.state.create(CHOICE_NOTE, { name, claimed: name !== resourceName(run), chosenAt: run.world.clock.now() });
}
