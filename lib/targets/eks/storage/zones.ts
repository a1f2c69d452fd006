import type { Plan, Pool, Storage } from '../../../plan/plan.ts';
import type { Check } from '../../../results/record.ts';
import type { Preflight } from '../../target.ts';
import { poolsUsing, volumesOf } from './volumes.ts';

/** Lustre file systems and pools that must all be in one zone. */
interface Group {
  storage: Storage[];
  pools: Set<Pool>;
}

/** Two file systems that serve one pool share its zone, and so do their other pools. */
function groupsOf(plan: Plan): Group[] {
  let groups: Group[] = [];
  for (const storage of volumesOf(plan).filter(({ type }) => type === 'fsx')) {
    const pools = poolsUsing(plan, storage);
    const linked = groups.filter((group) => pools.some((pool) => group.pools.has(pool)));
    const merged = {
      storage: [...linked.flatMap((group) => group.storage), storage],
      pools: new Set([...linked.flatMap((group) => [...group.pools]), ...pools]),
    };
    groups = [...groups.filter((group) => !linked.includes(group)), merged];
  }
  return groups;
}

/** FSx lives in one zone, and reading it from another would be slower and billed by the byte. */
export function pinZones(plan: Plan, zoneOfExisting: (storage: Storage) => string | undefined): Preflight {
  const chosen = new Map<Pool, string>();
  const checks: Check[] = [];
  for (const { storage, pools } of groupsOf(plan)) {
    const name = `zone of ${storage.map((each) => each.name).join(', ')}`;
    const limits = [
      ...[...pools].map(({ nodes }) => ({ what: nodes?.instanceType, zones: nodes?.zones ?? [] })),
      ...storage.map((each) => ({ what: each.name, zones: [zoneOfExisting(each) ?? []].flat() })),
    ].filter(({ zones }) => zones.length > 0);
    const zone = limits[0]?.zones.find((candidate) => limits.every(({ zones }) => zones.includes(candidate)));
    if (zone) {
      for (const pool of pools) chosen.set(pool, zone);
      checks.push({ name, status: 'passed', detail: zone });
    } else if (limits.length > 0) {
      const facts = limits.map(({ what, zones }) => `${what} in ${zones.join(', ')}`).join('; ');
      const detail = `FSx lives in one zone, and none suits all (${facts}): give each type its own storage, or use efs`;
      checks.push({ name, status: 'failed', detail });
    }
  }
  const pools = plan.pools.map((pool) => {
    const zone = chosen.get(pool);
    return zone && pool.nodes ? { ...pool, nodes: { ...pool.nodes, zones: [zone] } } : pool;
  });
  return { plan: { ...plan, pools }, checks };
}
