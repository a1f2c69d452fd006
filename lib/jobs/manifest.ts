import type { V1Container } from '@kubernetes/client-node';
import type { KindName, Role } from '../plan/plan.ts';
import type { PodGroup } from './kind.ts';
import { tasksOf } from './kinds/job.ts';
import { KINDS } from './kinds.ts';
import { companionProblems } from './manifest/companions.ts';
import { shapeProblems } from './manifest/shape.ts';
import { kindOf, splitManifest } from './manifest/split.ts';
import { type KubeObject, walk } from './objects.ts';
import { groupProblems } from './problems.ts';
import { acceleratorsIn, runningRequests } from './requests.ts';

export { companionProblems } from './manifest/companions.ts';

export interface ManifestDescription {
  kind: KindName;
  /** The objects to run: as given, without their empty fields. */
  objects: KubeObject[];
  roles: Role[];
  tasks?: number;
  problems: string[];
}

/** What a user's manifest runs, once `vars` are filled in, and what stands in the way of running it. */
export function describeManifest(written: KubeObject[]): ManifestDescription {
  const objects = withoutNulls(written);
  const kinds = objects.flatMap((object) => kindOf(object) ?? []);
  const [name = 'job'] = kinds;
  const refusal = (problems: string[]): ManifestDescription => ({ kind: name, objects, roles: [], problems });
  if (kinds.length !== 1) return refusal([notOneJob(objects, kinds.length)]);

  const kind = KINDS[name];
  const parts = splitManifest(structuredClone(objects));
  const malformed = shapeProblems(name, parts);
  if (malformed.length > 0) return refusal(malformed);
  const problems = [...companionProblems(objects), ...(kind.problems?.(parts) ?? [])];
  kind.settle(parts);
  const groups = kind.groups(parts);
  return {
    kind: name,
    objects,
    roles: groups.map(roleOf),
    ...(name === 'job' && tasksOf(parts.main) && { tasks: tasksOf(parts.main) }),
    problems: [...problems, ...groupProblems(groups)],
  };
}

/** Kubernetes reads `env:` with nothing after it as no field at all. A Volcano plugin written so has no flags. */
function withoutNulls(written: KubeObject[]): KubeObject[] {
  const objects = structuredClone(written);
  walk(objects, (fields, path) => {
    for (const key of Object.keys(fields).filter((each) => fields[each] === null)) {
      if (path.at(-1) === 'plugins') fields[key] = [];
      else delete fields[key];
    }
  });
  return objects;
}

function notOneJob(objects: KubeObject[], count: number): string {
  if (count > 1) return `the file holds ${count} jobs: give each its own file and experiment`;
  const known = Object.values(KINDS).map(({ apiVersion, kind }) => `${kind} (${apiVersion})`);
  const found = objects.map(({ apiVersion, kind }) => `${kind} (${apiVersion})`);
  const groupOf = ({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): string =>
    `${apiVersion.split('/')[0]} ${kind}`;
  const current = Object.values(KINDS).find((kind) => objects.some((object) => groupOf(object) === groupOf(kind)));
  const needs = current ? `${current.apiVersion}: \`eksbench import\` converts it` : `one of ${known.join(', ')}`;
  return `the file holds ${found.join(', ') || 'nothing'}, and needs ${needs}`;
}

function amountOf({ resources }: V1Container, resource: string): string | undefined {
  const amount = resources?.requests?.[resource] ?? resources?.limits?.[resource];
  return amount === undefined ? undefined : String(amount);
}

function roleOf(group: PodGroup): Role {
  const [cpu, memory] = [amountOf(group.container, 'cpu'), amountOf(group.container, 'memory')];
  const gpus = acceleratorsIn(runningRequests(group.template.spec));
  const { image, command = [], args = [] } = group.container;
  return {
    name: group.role,
    replicas: group.replicas,
    restartPolicy: group.retried ? 'OnFailure' : 'Never',
    image,
    ...(command.length + args.length > 0 && { command: [...command, ...args] }),
    env: {},
    gpus,
    ...(group.prelude && gpus === 0 && { prepares: true }),
    resources: { ...(cpu && { cpu }), ...(memory && { memory }) },
  };
}
