import type { V1Container } from '@kubernetes/client-node';
import type { Role, Workload } from '../plan/plan.ts';
import type { JobContext } from './context.ts';
import type { PodTemplate } from './kind.ts';
import { literalCommand, literalEnv } from './text.ts';

/** Requests equal limits, so that a trial gets the same share of a busy node as of an idle one. */
export function workloadContainer(context: JobContext, workload: Workload, name: string): V1Container {
  const { image, env, gpus, resources } = workload;
  const command = literalCommand(workload.command);
  const amounts = {
    ...(resources.cpu && { cpu: resources.cpu }),
    ...(resources.memory && { memory: resources.memory }),
    ...(gpus > 0 && { [context.case.gpuResource]: String(gpus) }),
  };
  return {
    name,
    image,
    // The default for `latest` is Always, under which a push in mid-run would change what later trials measure.
    ...(context.plan.target === 'eks' && { imagePullPolicy: 'IfNotPresent' }),
    ...(command && { command }),
    env: literalEnv(env),
    resources: { requests: { ...amounts }, limits: { ...amounts } },
  };
}

export function roleTemplate(context: JobContext, role: Role, containerName: string): PodTemplate {
  return {
    spec: {
      restartPolicy: role.restartPolicy,
      // Links would add variables such as REDIS_PORT=tcp://… for every Service in the namespace.
      enableServiceLinks: false,
      containers: [workloadContainer(context, role, containerName)],
    },
  };
}

/** The processes that torchrun or mpirun starts in each replica. */
export const slotsOf = (role: Workload | undefined): number => role?.gpus || 1;
