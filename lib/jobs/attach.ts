import type { V1Container, V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';
import type { JobContext } from './context.ts';
import type { PodGroup } from './kind.ts';
import { literal, shellOf } from './text.ts';

/** Stands in for a job's own image in our containers, when that image has no shell. */
export const HELPER_IMAGE =
  'public.ecr.aws/docker/library/busybox:1.37.0@sha256:bdf57e528e45e4433820e045b29b4597825a1c9e38353532d90a01445013f82e';

/** An init container that waits until the source has been unpacked through it. */
export const RECEIVER = 'eksbench-source';
/**
 * An idle container that keeps the pod, and so its output, alive after the workload has exited. Its name sorts last,
 * since the kubelet sorts statuses by name and Volcano takes a pod's exit code from the first.
 */
export const KEEPER = 'zz-eksbench-keeper';

export const OUTPUT_PATH = '/eksbench/output';
const WORK_PATH = '/eksbench/work';
/** Below the mount point, which a container that is not root may not chmod. */
export const SOURCE_PATH = `${WORK_PATH}/source`;
/** The one file of its own that a container can write even with a read-only root. */
export const SIGNAL_FILE = '/dev/termination-log';

/** Process 1 ignores SIGTERM unless it asks for it. */
export const IDLE = 'trap "exit 0" TERM; sleep 2147483647 & wait';
/** CUDA images ask for every GPU of the node by default. */
export const NO_GPUS = { name: 'NVIDIA_VISIBLE_DEVICES', value: 'void' };

/**
 * A pod whose output is kept does not end, so the roles that wait for its end would never start. It also holds its slot
 * until it is collected, which would lower the rate of tasks that only test the scheduler.
 */
export const keepsOutput = ({ prelude, container }: PodGroup, tasks: number | undefined): boolean =>
  !prelude && (tasks === undefined || !cannotWrite(container));

/** Gives a role the run's source as its working directory, and `$EKSBENCH_OUTPUT`. */
export function attachFiles(context: JobContext, group: PodGroup): void {
  if (context.plan.sources.length > 0 && !group.prelude) attachSource(group.template.spec, group.container);
  if (keepsOutput(group, context.case.job.tasks)) attachOutput(context, group);
}

export function attachSource(pod: V1PodSpec, main: V1Container): void {
  const script = `trap "exit 1" TERM; until [ -s ${SIGNAL_FILE} ]; do sleep 0.1; done`;
  const receiver = companion(pod, main, RECEIVER, WORK_PATH, script);
  // Init containers run alone, so the workload's own resources cost nothing more.
  const resources = mapResources(main, (_, quantity) => quantity);
  pod.initContainers = [...(pod.initContainers ?? []), { ...receiver, resources }];
  main.workingDir ??= SOURCE_PATH;
}

function attachOutput(context: JobContext, { template, container: main, openedPorts = [] }: PodGroup): void {
  const pod = template.spec;
  const keeper = companion(pod, main, KEEPER, OUTPUT_PATH, `echo $$ >${SIGNAL_FILE}; ${IDLE}`);
  pod.containers.push({
    ...keeper,
    imagePullPolicy: main.imagePullPolicy === 'Never' ? 'Never' : 'IfNotPresent',
    resources: keeperResources(main, context.case.job.manifest !== undefined),
    // On the host's network, two containers with one TCP port make the pod invalid.
    ...(pod.hostNetwork && { ports: openedPorts.map((containerPort) => ({ containerPort, protocol: 'UDP' })) }),
  });
  // First, so that other variables can refer to it.
  const others = (main.env ?? []).filter(({ name }) => name !== 'EKSBENCH_OUTPUT');
  main.env = [{ name: 'EKSBENCH_OUTPUT', value: OUTPUT_PATH }, ...others];
}

/** True only for programs that write no file, alone or in a script with no redirection or substitution. */
function cannotWrite(main: V1Container): boolean {
  const { command = [], args = [] } = main;
  const [program = '', option, script = ''] = [...command, ...args];
  const inert = (text: string): boolean =>
    /^\s*((\/usr)?\/bin\/)?(true|false|:|exit|sleep|echo|printf|hostname|date|test|\[)(\s|$)/.test(text);
  if (command.length === 0 || JSON.stringify(main).includes('EKSBENCH_OUTPUT')) return false;
  if (!shellOf(main)) return inert(program);
  const commands = script.split(/[;&|\n]/).filter((text) => text.trim());
  return option === '-c' && !/[>(`]/.test(script) && commands.every(inert);
}

/** A container that shares a new volume with `main`. It runs the same image, so that nothing more is pulled. */
function companion(pod: V1PodSpec, main: V1Container, name: string, mountPath: string, script: string): V1Container {
  pod.volumes = [...(pod.volumes ?? []), { name, emptyDir: {} }];
  main.volumeMounts = [...(main.volumeMounts ?? []), { name, mountPath }];
  const { privileged: _, ...securityContext } = main.securityContext ?? {};
  return {
    name,
    image: main.image,
    ...(main.imagePullPolicy && { imagePullPolicy: main.imagePullPolicy }),
    command: ['sh', '-c', literal(script)],
    env: [{ ...NO_GPUS }],
    volumeMounts: [{ name, mountPath }],
    ...(main.securityContext && { securityContext: structuredClone(securityContext) }),
  };
}

/** It declares what the workload declares, as a ResourceQuota demands, and takes no room unless it must. */
export function keeperResources(main: V1Container, usersOwn: boolean): V1ResourceRequirements {
  const { limits = {}, requests = {} } = main.resources ?? {};
  const exact = (name: string): boolean =>
    name in limits && String(requests[name] ?? limits[name]) === String(limits[name]);
  // Whole CPUs are pinned only in a pod whose every container requests exactly its limits.
  const pinned = usersOwn && exact('cpu') && exact('memory') && Number.isInteger(Number(limits.cpu));
  const small = mapResources(main, (name) => (name === 'memory' ? '128Mi' : pinned ? '100m' : '1'));
  const declared = Object.keys({ ...small.requests, ...small.limits });
  const asked = pinned ? { ...small.limits } : Object.fromEntries(declared.map((name) => [name, '0']));
  return declared.length > 0 ? { ...small, requests: asked } : {};
}

export function mapResources(
  main: V1Container,
  map: (name: string, quantity: string) => string,
): V1ResourceRequirements {
  const mapped: V1ResourceRequirements = {};
  for (const side of ['requests', 'limits'] as const) {
    for (const name of ['cpu', 'memory']) {
      const quantity = main.resources?.[side]?.[name];
      if (quantity !== undefined) mapped[side] = { ...mapped[side], [name]: map(name, quantity) };
    }
  }
  return mapped;
}
