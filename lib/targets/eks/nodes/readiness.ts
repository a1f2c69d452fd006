import type { V1Node } from '@kubernetes/client-node';
import { POOL_LABEL } from '../../../jobs/names.ts';
import { EFA_RESOURCE, HOSTNAME_LABEL } from '../../../jobs/placement.ts';
import type { Clock } from '../../../runtime/clock.ts';
import type { KubeApi, Selection } from '../../kubernetes/api.ts';
import type { TrialPlan } from '../../target.ts';
import { nodesOf } from './pool-notes.ts';

export interface NodeState {
  instance: string;
  hostname: string;
  /** Why a trial cannot use it. */
  problem?: string;
}

/** The devices that each node must offer. All of them, since a node that lost one would give a wrong number. */
function devicesNeeded({ case: testCase, pool }: TrialPlan): Record<string, number> {
  const { hardware } = nodesOf(pool);
  const usesGpus = [...testCase.job.roles, ...testCase.services].some((part) => 'gpus' in part && part.gpus > 0);
  return {
    ...(usesGpus && { [testCase.gpuResource]: hardware.accelerator?.count ?? 1 }),
    ...(testCase.efaDevices > 0 && { [EFA_RESOURCE]: hardware.efaInterfaces }),
  };
}

function problemOf({ spec, status }: V1Node, devices: Record<string, number>): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.status !== 'True') return `is not Ready${ready?.message ? ` (${ready.message})` : ''}`;
  if (spec?.unschedulable) return 'is cordoned';
  for (const [resource, count] of Object.entries(devices)) {
    const offered = Number(status?.allocatable?.[resource] ?? 0);
    if (offered < count) return `offers ${offered} of its ${count} ${resource}`;
  }
  return undefined;
}

export const instanceOf = ({ spec, metadata }: V1Node): string =>
  spec?.providerID?.split('/').at(-1) ?? metadata?.name ?? '';

export const poolNodes = (pool: string): Selection => ({
  apiVersion: 'v1',
  kind: 'Node',
  labelSelector: `${POOL_LABEL}=${pool}`,
});

function stateOf(node: V1Node, devices: Record<string, number>): NodeState {
  const { name = '', labels } = node.metadata ?? {};
  return {
    instance: instanceOf(node),
    hostname: labels?.[HOSTNAME_LABEL] ?? name,
    problem: problemOf(node, devices),
  };
}

/** A pool's nodes as soon as they are `enough`, or as they stand after `ms`. */
export async function watchNodes(
  { api, clock, ms }: { api: KubeApi; clock: Clock; ms: number },
  trial: TrialPlan,
  enough: (nodes: NodeState[]) => Promise<boolean>,
): Promise<NodeState[]> {
  const devices = devicesNeeded(trial);
  const nodes = new Map<string | undefined, NodeState>();
  const timer = new AbortController();
  void clock.sleep(ms, timer.signal).then(() => timer.abort());
  try {
    for await (const event of api.watch<V1Node>(poolNodes(trial.pool.id), timer.signal)) {
      if (event.type === 'listed') nodes.clear();
      for (const node of event.type === 'listed' ? event.objects : [event.object]) {
        if (event.type === 'deleted') nodes.delete(node.metadata?.name);
        else nodes.set(node.metadata?.name, stateOf(node, devices));
      }
      if (await enough([...nodes.values()])) break;
    }
  } finally {
    timer.abort();
  }
  return [...nodes.values()];
}
