import type { V1Node } from '@kubernetes/client-node';
import { inRegion, natPrice } from '../../../plan/prices.ts';
import type { Meter } from '../../../results/record.ts';
import { timestamp } from '../../../runtime/clock.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { messageOf } from '../../../runtime/errors.ts';
import type { KubeApi } from '../../kubernetes/api.ts';
import type { Run } from '../../target.ts';
import { clusterOf } from '../cluster-note.ts';
import { METERS } from '../meters.ts';
import { POOL_NOTES } from './pool-notes.ts';
import { instanceOf, poolNodes } from './readiness.ts';

const LOOK_MS = 60_000;

/** Bytes, by instance. It remembers nodes that have gone. */
type Pulled = Record<string, number>;

/** The region's own ECR serves layers from S3, which the gateway endpoint reaches for nothing. */
function bytesThroughNat({ status }: V1Node, region: string): number {
  return (status?.images ?? [])
    .filter(({ names = [] }) => !names.some((name) => name.includes(`.dkr.ecr.${region}.`)))
    .reduce((sum, { sizeBytes = 0 }) => sum + sizeBytes, 0);
}

async function look(run: Run, api: KubeApi, pool: string): Promise<void> {
  const { state, world } = run;
  const { region } = deploymentOf(world);
  const nodes = await api.list<V1Node>(poolNodes(pool));
  const seen = nodes.map((node): [string, number] => [instanceOf(node), bytesThroughNat(node, region)]);
  if (seen.every(([, bytes]) => bytes === 0)) return;
  const known = (await state.get<Pulled>(POOL_NOTES.pulled(pool))) ?? {};
  const grown = seen.filter(([instance, bytes]) => bytes > (known[instance] ?? 0));
  if (grown.length === 0) return;

  const pulled = { ...known, ...Object.fromEntries(grown) };
  const gb = Object.values(pulled).reduce((sum, bytes) => sum + bytes) / 1e9;
  const startedAt = new Date((await clusterOf(run)).readyAt).toISOString();
  const endedAt = timestamp(world.clock);
  const price = inRegion(run.plan, natPrice(gb, Date.parse(endedAt) - Date.parse(startedAt)));
  const what = `NAT traffic for ${gb.toFixed(1)} GB of images`;
  await state.put(METERS.pulls(pool), { what, pool, count: 1, price, startedAt, endedAt } satisfies Meter);
  await state.put(POOL_NOTES.pulled(pool), pulled);
}

/** Charges the run for the images that a pool's nodes hold. A failure costs no trial: the next look makes up for it. */
export function meterPulls(run: Run, api: KubeApi, pool: string): Promise<void> {
  return look(run, api, pool).catch((error: unknown) =>
    run.world.log.warn('Image pulls could not be metered', { pool, cause: messageOf(error) }),
  );
}

/** Meters the pulls for as long as `work` lasts. */
export async function meteringPulls<Result>(
  run: Run,
  api: KubeApi,
  pool: string,
  work: Promise<Result>,
): Promise<Result> {
  const over = new AbortController();
  const looking = async (): Promise<void> => {
    for (;;) {
      await run.world.clock.sleep(LOOK_MS, over.signal);
      if (over.signal.aborted) return;
      await meterPulls(run, api, pool);
    }
  };
  const [result] = await Promise.all([work.finally(() => over.abort()), looking()]);
  return result;
}
