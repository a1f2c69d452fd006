import type { V1Probe, V1ServicePort, V1ServiceSpec } from '@kubernetes/client-node';
import type { Service } from '../plan/plan.ts';
import { PermanentError } from '../runtime/errors.ts';
import { attachSource } from './attach.ts';
import type { JobContext } from './context.ts';
import type { PodTemplate } from './kind.ts';
import { adoptCompanions, claim, companionProblems } from './manifest/companions.ts';
import { renameObjects } from './manifest/rename.ts';
import { serviceLabels, serviceName } from './names.ts';
import type { KubeObject } from './objects.ts';
import { equipPod } from './pod.ts';
import { defaultEnv, literalEnv } from './text.ts';
import { workloadContainer } from './workload.ts';

/** A chart's own ports are unknown until it is rendered, so its first one is offered under this number. */
const DEFAULT_PORT = 80;

/** The start of a service's two variables: `my-llm` gives MY_LLM_HOST and MY_LLM_PORT. */
export const serviceVariable = (service: string): string => service.toUpperCase().replace(/[^A-Z0-9]/g, '_');

const portsOf = (object: KubeObject | undefined): V1ServicePort[] => (object?.spec as V1ServiceSpec)?.ports ?? [];

/** The Service that clients use: the one that `host` names, else the first with the port, headless ones last. */
function entrance(objects: KubeObject[], { host, port }: { host?: string; port?: number }): KubeObject | undefined {
  const headless = (object: KubeObject): number => Number((object.spec as V1ServiceSpec).clusterIP === 'None');
  const services = objects.filter(({ kind }) => kind === 'Service').toSorted((a, b) => headless(a) - headless(b));
  if (host) return services.find(({ metadata }) => metadata.name === host || metadata.name.endsWith(`-${host}`));
  return services.find((object) => portsOf(object).some((entry) => entry.port === port)) ?? services[0];
}

function portOf(service: Service): number | undefined {
  if (service.port !== undefined || service.type === 'container') return service.port;
  return service.type === 'helm' ? DEFAULT_PORT : portsOf(entrance(service.objects, service))[0]?.port;
}

/** How the job finds its services. */
export function serviceEnv({ case: trialCase, runId, trial }: JobContext): Record<string, string> {
  return Object.fromEntries(
    trialCase.services.flatMap((service) => {
      const variable = serviceVariable(service.name);
      const port = portOf(service);
      const host = [`${variable}_HOST`, serviceName(runId, trial, service.name)];
      return port === undefined ? [host] : [host, [`${variable}_PORT`, String(port)]];
    }),
  );
}

/** A service's objects. For a chart, `chart` is what Helm rendered from it. */
export function renderService(context: JobContext, service: Service, chart: KubeObject[] = []): KubeObject[] {
  const name = serviceName(context.runId, context.trial, service.name);
  const labels = serviceLabels(context.runId, context.trial, service.name);
  const port = portOf(service);
  if (service.type === 'container') {
    const objects = [containerPod(context, service, name), front(name, labels, port, port)];
    for (const object of objects) claim(context, object, labels);
    return objects;
  }
  const written = service.type === 'helm' ? chart : service.objects;
  const problems = companionProblems(written);
  if (problems.length > 0) throw new PermanentError(`service ${service.name}: ${problems.join('; ')}`);
  const chosen = entrance(written, service);
  if (service.host && !chosen && written.length > 0) {
    throw new PermanentError(`service ${service.name}: host is ${service.host}, and it has no Service of that name`);
  }
  const ports = portsOf(chosen);
  const target = service.port === undefined ? ports[0] : ports.find((entry) => entry.port === port);
  const selector = { ...(chosen?.spec as V1ServiceSpec | undefined)?.selector };
  const objects = renameObjects(written, name, context.namespace, { keepMain: false });
  objects.push(front(name, selector, port, target?.targetPort ?? target?.port ?? port));
  adoptCompanions(context, objects, labels);
  return objects;
}

/**
 * The job starts only once the service is ready. Publishing addresses before that gives kube-proxy and DNS the
 * time that they need, so that the first request does not fail.
 */
function front(
  name: string,
  selector: Record<string, string>,
  port?: number,
  targetPort?: number | string,
): KubeObject {
  const address = port === undefined ? { clusterIP: 'None' } : { ports: [{ port, targetPort }] };
  const spec = { ...address, selector, publishNotReadyAddresses: true };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec };
}

function containerPod(context: JobContext, service: Service & { type: 'container' }, name: string): KubeObject {
  const container = workloadContainer(context, service, 'main');
  const { port, ready } = service;
  if (port !== undefined) {
    const probe: V1Probe = ready ? { httpGet: { path: ready, port } } : { tcpSocket: { port } };
    // Only the first success matters: a service that is slow under load has not died.
    container.startupProbe = { ...probe, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 2 ** 31 - 1 };
    container.ports = [{ containerPort: port }];
  }
  defaultEnv(container, literalEnv(serviceEnv(context)));
  const template: PodTemplate = {
    spec: { restartPolicy: 'Never', enableServiceLinks: false, containers: [container] },
  };
  equipPod(context, template, container);
  if (context.plan.sources.length > 0) attachSource(template.spec, container);
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...template.metadata, name }, spec: template.spec };
}
