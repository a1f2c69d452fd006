import type { KindName, Role } from '../plan/plan.ts';
import type { JobObjects, Kind, PodGroup } from './kind.ts';
import { tasksOf } from './kinds/job.ts';
import { KINDS } from './kinds.ts';
import { companionProblems } from './manifest/companions.ts';
import { shapeProblems } from './manifest/shape.ts';
import { kindOf, splitManifest } from './manifest/split.ts';
import { unfilled } from './manifest/vars.ts';
import type { KubeObject } from './objects.ts';
import { ACCELERATORS, EFA_RESOURCE } from './placement.ts';
import { groupProblems } from './problems.ts';

export { companionProblems } from './manifest/companions.ts';
export { fillVars } from './manifest/vars.ts';

export interface ManifestDescription {
  kind: KindName;
  roles: Role[];
  tasks?: number;
  /** The most that one of its pods asks for. */
  efaDevices: number;
  /** The type that its node selector names. */
  instanceType?: string;
  problems: string[];
}

/** What a user's manifest runs, once `vars` are filled in, and what stands in the way of running it. */
export function describeManifest(objects: KubeObject[]): ManifestDescription {
  const kinds = objects.flatMap((object) => kindOf(object) ?? []);
  const [name = 'job'] = kinds;
  const refusal = (problems: string[]): ManifestDescription => ({ kind: name, roles: [], efaDevices: 0, problems });
  if (kinds.length !== 1) return refusal([notOneJob(objects, kinds.length)]);

  const kind = KINDS[name];
  const parts = splitManifest(structuredClone(objects));
  const blanks = objects.flatMap(unfilled);
  const malformed = shapeProblems(name, parts);
  if (malformed.length > 0) return refusal([...blanks, ...malformed]);
  const problems = [...blanks, ...companionProblems(objects), ...(kind.problems?.(parts) ?? [])];
  const groups = settledGroups(kind, parts);
  const [instanceType] = groups.flatMap(
    ({ template }) => template.spec.nodeSelector?.['node.kubernetes.io/instance-type'] ?? [],
  );
  return {
    kind: name,
    roles: groups.map(roleOf),
    ...(name === 'job' && tasksOf(parts.main) && { tasks: tasksOf(parts.main) }),
    efaDevices: Math.max(0, ...groups.map((group) => Number(amountOf(group, EFA_RESOURCE)) || 0)),
    ...(instanceType && { instanceType }),
    problems: [...problems, ...groupProblems(groups)],
  };
}

function settledGroups(kind: Kind, parts: JobObjects): PodGroup[] {
  kind.settle(parts);
  return kind.groups(parts);
}

function notOneJob(objects: KubeObject[], count: number): string {
  if (count > 1) return `the file holds ${count} jobs: give each its own file and experiment`;
  const known = Object.values(KINDS).map(({ apiVersion, kind }) => `${kind} (${apiVersion})`);
  const found = objects.map(({ apiVersion, kind }) => `${kind} (${apiVersion})`);
  return `the file holds ${found.join(', ') || 'nothing'}, and needs one of ${known.join(', ')}`;
}

function amountOf({ container: { resources } }: PodGroup, resource: string): string | undefined {
  const amount = resources?.requests?.[resource] ?? resources?.limits?.[resource];
  return amount === undefined ? undefined : String(amount);
}

function roleOf(group: PodGroup): Role {
  const [cpu, memory] = [amountOf(group, 'cpu'), amountOf(group, 'memory')];
  const { image, command = [], args = [] } = group.container;
  return {
    name: group.role,
    // An unfilled variable is reported as a problem.
    replicas: Number(group.replicas) || 1,
    restartPolicy: group.retried ? 'OnFailure' : 'Never',
    image,
    ...(command.length + args.length > 0 && { command: [...command, ...args] }),
    env: {},
    gpus: Math.max(...Object.values(ACCELERATORS).map((resource) => Number(amountOf(group, resource)) || 0)),
    resources: { ...(cpu && { cpu }), ...(memory && { memory }) },
  };
}
