import type { V1Container, V1Pod } from '@kubernetes/client-node';
import type { Replica } from '../metrics/spec.ts';
import type { PodTemplate } from './kind.ts';
import { addAnnotations } from './objects.ts';

const EXTRA_CONTAINERS = 'eksbench.dev/extra-containers';

/** The role of a log that is kept, and that no metric reads. No job's role can have this name. */
export const EXTRA_ROLE = 'extra container';

export const containersBeside = ({ spec }: PodTemplate, main: V1Container | undefined): V1Container[] =>
  [...(spec.initContainers ?? []), ...spec.containers].filter((each) => each !== main);

/** Notes the containers that the user wrote beside `main`, before eksbench, an operator or a mesh adds its own. */
export function noteExtras(template: PodTemplate, main: V1Container | undefined): void {
  const names = containersBeside(template, main).map(({ name }) => name);
  if (names.length > 0) addAnnotations(template, { [EXTRA_CONTAINERS]: names.join(',') });
}

export const extrasOf = (pod: V1Pod): string[] => pod.metadata?.annotations?.[EXTRA_CONTAINERS]?.split(',') ?? [];

export const extraReplica = ({ name, index }: Replica, container: string): Replica => ({
  name: `${name}.${container}`,
  role: EXTRA_ROLE,
  index,
});
