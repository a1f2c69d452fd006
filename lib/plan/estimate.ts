import { poolDisk, SYSTEM_DISK, SYSTEM_NODE } from './catalogue.ts';
import { sizeFileSystem } from './file-systems.ts';
import { laneCount } from './lanes.ts';
import type { Case, Plan, Pool, Price } from './plan.ts';
import { CONTROL_PLANE_PRICES, diskPrice, POLLER_PRICE } from './prices.ts';

/** Typical figures from public reports. They inform `plan`, and no step waits by them. */
const TYPICAL_SECONDS = {
  controlPlane: 540,
  fileSystem: 600,
  smallNode: 180,
  largeNode: 420,
  gpuImage: 225,
  cpuImage: 30,
  teardown: 600,
};

export interface Spend {
  seconds: number;
  /** Null when a price is unknown. */
  usd: number | null;
}

export interface PoolEstimate {
  pool: string;
  /** For all of its nodes, with their disks. */
  usdPerHour: number | null;
  /** Booting and the image pull, paid before the first trial. */
  fixed: Spend;
  /** Every trial runs into its timeouts, until a limit of the run ends it. */
  worst: Spend;
}

export interface Estimate {
  pools: PoolEstimate[];
  /** The control plane, the system node and file systems. */
  sharedUsdPerHour: number;
  /** What `keepWarm` adds after the run, at most. */
  warmUsd: number;
  fixed: Spend;
  worst: Spend;
}

const over = (seconds: number, usdPerHour: number | null): number | null =>
  usdPerHour === null ? null : (usdPerHour * seconds) / 3600;

const plus = (a: number | null, b: number | null): number | null => (a === null || b === null ? null : a + b);

function nodeUsdPerHour({ nodes }: Pool): number | null {
  const price = nodes?.hardware?.price ?? nodes?.price;
  return nodes && price ? price.usdPerHour + diskPrice(poolDisk(nodes.diskGiB)).usdPerHour : null;
}

function estimatePool(plan: Plan, pool: Pool, cases: Map<string, Case>, secondsLeft: number): PoolEstimate {
  const each = nodeUsdPerHour(pool);
  const usdPerHour = each === null ? null : each * pool.count;
  const boot = /^(p|trn)/.test(pool.nodes?.instanceType ?? '') ? TYPICAL_SECONDS.largeNode : TYPICAL_SECONDS.smallNode;
  const fixedSeconds = boot + (pool.nodes?.hardware?.accelerator ? TYPICAL_SECONDS.gpuImage : TYPICAL_SECONDS.cpuImage);
  const pollersUsdPerHour = laneCount(plan, pool) * POLLER_PRICE.usdPerHour;
  let seconds = 0;
  let usd = 0;
  const spend = (wanted: number, nodes: number): void => {
    const usdPerSecond = ((each ?? 0) * nodes + pollersUsdPerHour) / 3600;
    const taken = Math.max(Math.min(wanted, secondsLeft - seconds, (plan.limits.maxCost - usd) / usdPerSecond), 0);
    seconds += taken;
    usd += taken * usdPerSecond;
  };
  spend(fixedSeconds, pool.count);
  for (const trial of plan.trials) {
    const { pool: id, timeouts, nodeCount } = cases.get(trial.case) as Case;
    if (id === pool.id) spend((timeouts.startSeconds + (timeouts.runSeconds ?? Infinity)) / plan.parallel, nodeCount);
  }
  return {
    pool: pool.id,
    usdPerHour,
    fixed: { seconds: fixedSeconds, usd: plus(over(fixedSeconds, usdPerHour), over(fixedSeconds, pollersUsdPerHour)) },
    worst: { seconds: Math.round(seconds), usd: each === null ? null : usd },
  };
}

/** Time and cost on eks, at on-demand prices. The other targets cost nothing that eksbench can see. */
export function estimatePlan(plan: Plan): Estimate | undefined {
  if (plan.target !== 'eks') return undefined;
  const fileSystems = plan.storage.flatMap((storage) =>
    (storage.type === 'fsx' || storage.type === 'efs') && !storage.existing
      ? [sizeFileSystem(storage.type, storage.datasetBytes).price]
      : [],
  );
  const hourly = (prices: (Price | undefined)[]): number =>
    prices.reduce((sum, price) => sum + (price?.usdPerHour ?? 0), 0);
  const { price = CONTROL_PLANE_PRICES.standard, systemNode = SYSTEM_NODE, keepWarmSeconds = 0 } = plan.cluster;
  const clusterUsdPerHour = hourly([price, systemNode.price, diskPrice(SYSTEM_DISK)]);
  const sharedUsdPerHour = clusterUsdPerHour + hourly(fileSystems);
  const around =
    (fileSystems.length ? TYPICAL_SECONDS.fileSystem : TYPICAL_SECONDS.controlPlane) + TYPICAL_SECONDS.teardown;
  const cases = new Map(plan.cases.map((each) => [each.id, each]));
  const pools = plan.pools.map((pool) => estimatePool(plan, pool, cases, plan.limits.maxSeconds - around));

  const total = (spends: Spend[], extraSeconds: number): Spend => {
    const seconds = around + extraSeconds + Math.max(...spends.map((spend) => spend.seconds));
    const base = over(seconds, sharedUsdPerHour);
    return { seconds, usd: spends.reduce((sum, { usd }) => plus(sum, usd), base) };
  };
  const worst = total(
    pools.map((pool) => pool.worst),
    plan.limits.capacityWaitSeconds,
  );
  return {
    pools,
    sharedUsdPerHour,
    warmUsd: (clusterUsdPerHour * keepWarmSeconds) / 3600,
    fixed: total(
      pools.map((pool) => pool.fixed),
      0,
    ),
    worst: {
      seconds: Math.min(worst.seconds, plan.limits.maxSeconds),
      usd: Math.min(worst.usd ?? Infinity, plan.limits.maxCost),
    },
  };
}
