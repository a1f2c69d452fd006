import { group } from 'd3-array';
import { LIMITS } from '../config/limits.ts';
import type { CaseDraft } from './cases.ts';
import type { Planning } from './context.ts';
import { uniqueIds } from './ids.ts';
import type { Pool, PoolNodes, Trial } from './plan.ts';

const DEFAULT_DISK_GIB = 200;
const LONGEST_POOL_ID = 24;

export interface PoolDraft {
  pool: Pool;
  members: CaseDraft[];
}

/** Cases with the same identity share nodes. Their node count, and whether they use the EFA devices, is no part of it. */
function identityOf({ nodes }: CaseDraft): string {
  const { instanceType, capacity = { type: 'on-demand' }, zones = [], ami, diskGiB = DEFAULT_DISK_GIB } = nodes;
  return JSON.stringify([instanceType, capacity, zones, ami, diskGiB, nodes.efa === false, nodes.placementGroup]);
}

function poolNodes(members: CaseDraft[], { config }: Planning): PoolNodes {
  const { nodes } = members[0] as CaseDraft;
  const { capacity = { type: 'on-demand' }, zones = [] } = nodes;
  const { region } = config.value;
  for (const zone of zones) {
    if (region && !zone.startsWith(region))
      nodes.placeOf('zones').report(`${zone} is not in the config's region, ${region}.`);
  }
  const efa = members.some((member) => member.nodes.efa || member.wantsEfaNodes);
  const prices = members.flatMap((member) => member.nodes.price ?? []);
  const price = prices.length ? ({ usdPerHour: Math.max(...prices), date: '', source: 'config' } as const) : undefined;
  return {
    instanceType: nodes.instanceType ?? '',
    hardware: nodes.hardware && { ...nodes.hardware, price: price ?? nodes.hardware.price },
    price,
    capacity,
    zones,
    efa,
    // Reserved capacity has its place already, and cannot be launched into a new group.
    placementGroup: nodes.placementGroup ?? (efa && !('id' in capacity)),
    ami: nodes.ami,
    diskGiB: nodes.diskGiB ?? DEFAULT_DISK_GIB,
  };
}

export function planPools(cases: CaseDraft[], planning: Planning): PoolDraft[] {
  const { target, config } = planning;
  const groups = group(cases, (draft) => (target === 'eks' ? identityOf(draft) : ''));
  if (groups.size > LIMITS.pools) {
    config.place
      .at('experiments')
      .refuse(`these need ${groups.size} different pools of nodes, and the limit for a run is ${LIMITS.pools}.`);
  }
  const names = [...groups].map(([identity, [first]]) => ({
    identity,
    text: target === 'eks' ? (first?.nodes.instanceType ?? '') : target,
  }));
  const ids = uniqueIds(names, LONGEST_POOL_ID);
  return [...groups.values()].map((members, index) => ({
    members,
    pool: {
      id: ids[index] as string,
      count: Math.max(...members.map((member) => member.case.nodeCount)),
      nodes: target === 'eks' ? poolNodes(members, planning) : undefined,
      after: [],
    },
  }));
}

/**
 * A pool runs its largest node count first, so that it only ever sheds nodes. Within one count, warm-ups come first
 * and repeats are interleaved, so that drift falls on all cases alike.
 */
export function orderTrials(pools: PoolDraft[]): Trial[] {
  const trials = pools.flatMap(({ members }) =>
    members
      .flatMap((member) =>
        Array.from({ length: member.warmup + member.repeat }, (_, turn) => {
          const warmup = turn < member.warmup;
          return { case: member.case, warmup, repeat: warmup ? turn : turn - member.warmup };
        }),
      )
      .sort(
        (a, b) => b.case.nodeCount - a.case.nodeCount || Number(b.warmup) - Number(a.warmup) || a.repeat - b.repeat,
      ),
  );
  return trials.map(({ case: { id }, warmup, repeat }, index) => ({
    id: `${id}-${warmup ? 'w' : 'r'}${repeat}`,
    index,
    case: id,
    repeat,
    warmup,
  }));
}
