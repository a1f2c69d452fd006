import type { V1Container, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import pMap from 'p-map';
import { IDLE, NO_GPUS } from '../../jobs/attach.ts';
import type { JobContext } from '../../jobs/context.ts';
import { helperImage } from '../../jobs/helper-image.ts';
import { runLabels } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import { admitPod } from '../../jobs/pod.ts';
import { renderJob, renderService } from '../../jobs/render.ts';
import { shellOf } from '../../jobs/text.ts';
import { COMMANDS } from './commands.ts';
import { runIn } from './pod-files.ts';
import { nameOf, POD, podSpecsIn, statusOf } from './pods.ts';
import type { Site } from './site.ts';

const AGENT_LABEL = 'eksbench.dev/agent';
const CACHE_CONTAINER = 'cache';

const idler = (name: string, image?: string): V1Container => ({
  name,
  image,
  imagePullPolicy: 'IfNotPresent',
  command: ['sh', '-c', IDLE],
  env: [{ ...NO_GPUS }],
});

/**
 * A DaemonSet that makes each node of a pool pull the first trial's images as soon as it joins. Later images are
 * left alone, since pulling them would disturb that trial. An image with no shell fails to start, but is pulled.
 */
export function poolAgent(first: JobContext): KubeObject {
  const { plan, runId, namespace, case: trialCase } = first;
  const objects = [...renderJob(first), ...trialCase.services.flatMap((service) => renderService(first, service))];
  const workloads = podSpecsIn(objects).flatMap(({ containers }) => containers.slice(0, 1));
  const containers = [...new Set(workloads.map(({ image }) => image))].map((image, n) => idler(`pull-${n}`, image));
  if (plan.cases.some(({ pool, cache }) => pool === trialCase.pool && cache === 'cold')) {
    const image = workloads.find(shellOf)?.image ?? helperImage(plan);
    containers.push({ ...idler(CACHE_CONTAINER, image), securityContext: { privileged: true, runAsUser: 0 } });
  }
  // With the node's own network it need not wait for the CNI.
  const spec: V1PodSpec = { containers, hostNetwork: true, automountServiceAccountToken: false };
  admitPod(first, spec);
  spec.tolerations = [{ operator: 'Exists' }];
  spec.terminationGracePeriodSeconds = 1;
  const labels = { ...runLabels(runId), [AGENT_LABEL]: trialCase.pool };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: `pull-${trialCase.pool}`, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** Says whether every node that the trial can use has dropped its page cache. */
export async function dropPageCache(site: Site, { case: trialCase, placement }: JobContext): Promise<boolean> {
  const labelSelector = `${AGENT_LABEL}=${trialCase.pool}`;
  const agents = await site.api.list<V1Pod>({ ...POD, namespace: site.namespace, labelSelector });
  const usable = agents.filter(({ spec }) => placement.hostnames?.includes(spec?.nodeName ?? '') ?? true);
  const running = usable.filter((pod) => statusOf(pod, CACHE_CONTAINER)?.state?.running);
  if (running.length < Math.max(usable.length, 1)) return false;
  await pMap(running, (pod) => runIn(site, nameOf(pod), CACHE_CONTAINER, COMMANDS.dropPageCache), { concurrency: 64 });
  return true;
}
