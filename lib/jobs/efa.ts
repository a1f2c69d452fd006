import type { V1Container } from '@kubernetes/client-node';
import type { JobContext } from './context.ts';
import { ACCELERATORS, EFA_RESOURCE } from './placement.ts';
import { requestsOf } from './requests.ts';
import { setEnv } from './text.ts';

const HUGE_PAGES = 'hugepages-2Mi';
/** What AWS's examples request for a whole node, of the 5,128 pages that its EFA driver sets aside. */
const HUGE_PAGES_PER_NODE = 2560;

/** Gives compute containers the case's EFA devices, or on eks takes away those that a manifest asks for. */
export function requestEfa(context: JobContext, containers: V1Container[]): void {
  const { efaDevices } = context.case;
  const written = containers.map((container) => requestsOf(container)[EFA_RESOURCE] ?? 0);
  // Roles may ask for different numbers. They keep them, unless the experiment gives another.
  const kept = Math.max(...written) === efaDevices;
  for (const [at, container] of containers.entries()) setEfa(context, container, (kept && written[at]) || efaDevices);
}

function setEfa({ plan, case: trialCase }: JobContext, container: V1Container, efaDevices: number): void {
  container.resources ??= {};
  const { requests = {}, limits = {} } = container.resources;
  if (efaDevices === 0) {
    if (plan.target !== 'eks' || !(limits[EFA_RESOURCE] ?? requests[EFA_RESOURCE])) return;
    for (const amounts of [requests, limits]) {
      delete amounts[EFA_RESOURCE];
      delete amounts[HUGE_PAGES];
    }
    return;
  }
  const onNode = plan.pools.find(({ id }) => id === trialCase.pool)?.nodes?.hardware?.efaInterfaces || efaDevices;
  const pages = Math.floor(HUGE_PAGES_PER_NODE * Math.min(1, efaDevices / onNode));
  const wanted = {
    [EFA_RESOURCE]: String(efaDevices),
    [HUGE_PAGES]: limits[HUGE_PAGES] ?? requests[HUGE_PAGES] ?? `${pages * 2}Mi`,
  };
  // Kubernetes refuses huge pages in a container that asks for neither CPU nor memory.
  const sized = [requests, limits].some(({ cpu, memory }) => cpu || memory);
  container.resources.requests = { ...(!sized && { memory: '128Mi' }), ...requests, ...wanted };
  container.resources.limits = { ...limits, ...wanted };
}

/** NCCL falls back to sockets without a word unless it logs at INFO, and such a trial must be found invalid. */
export function showNcclTransport({ case: trialCase }: JobContext, container: V1Container): void {
  const { efaDevices, nodeCount, gpuResource, job } = trialCase;
  const usesGpus = gpuResource === ACCELERATORS.nvidia && job.roles.some(({ gpus }) => gpus > 0);
  if (efaDevices === 0 || nodeCount < 2 || !usesGpus) return;
  const given = (name: string): string | undefined => container.env?.find((entry) => entry.name === name)?.value;
  if (!/^(INFO|TRACE)$/i.test(given('NCCL_DEBUG') ?? '')) setEnv(container, [{ name: 'NCCL_DEBUG', value: 'INFO' }]);
  const subsystems = given('NCCL_DEBUG_SUBSYS');
  if (subsystems && !/^\^|\b(INIT|ALL)\b/i.test(subsystems)) {
    setEnv(container, [{ name: 'NCCL_DEBUG_SUBSYS', value: `${subsystems},INIT` }]);
  }
}
