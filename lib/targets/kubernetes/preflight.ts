import type { V1Node, V1ResourceAttributes, V1SubjectAccessReviewStatus } from '@kubernetes/client-node';
import type { KubeObject } from '../../jobs/objects.ts';
import { placementOf } from '../../jobs/placement.ts';
import { renderJob } from '../../jobs/render.ts';
import type { Plan } from '../../plan/plan.ts';
import type { Check } from '../../results/record.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { World } from '../../runtime/world.ts';
import { resolveSecrets } from '../../secrets/resolve.ts';
import type { Preflight } from '../target.ts';
import { missingAddons } from './addons.ts';
import { type KindRef, type KubeApi, unlessRefused } from './api.ts';
import { INSTANCE_TYPE_LABEL } from './environment.ts';
import { namespaceRef } from './namespace.ts';
import { podSpecsIn } from './pods.ts';
import { distinctKinds } from './site-note.ts';

export async function preflight(world: World, plan: Plan): Promise<Preflight> {
  let api: KubeApi;
  let reached: Check;
  try {
    api = await world.connect({ type: 'kubeconfig' });
    reached = { name: 'cluster', status: 'passed', detail: `${api.context}, Kubernetes ${await api.version()}` };
  } catch (error) {
    return { plan, checks: [{ name: 'cluster', status: 'failed', detail: messageOf(error) }] };
  }
  const secrets = plan.secrets.filter(({ from }) => from !== 'existing');
  const [typed, ...checks] = await Promise.all([
    hasInstanceTypes(api, plan),
    check('permissions', () => missingPermissions(api, plan)),
    check('add-ons', async () => (plan.cluster.installAddons ? [] : missingAddons(api, plan))),
    check('secrets', async () => {
      const reads = secrets.map((secret) => resolveSecrets(world, [secret]).then(() => [], messageOf));
      return (await Promise.all(reads)).flat();
    }),
  ]);
  return { plan: typed ? plan : withoutInstanceTypes(plan), checks: [reached, ...checks] };
}

async function check(name: string, problems: () => Promise<string[]>): Promise<Check> {
  try {
    const found = await problems();
    return { name, status: found.length > 0 ? 'failed' : 'passed', detail: found.join('; ') || 'nothing is missing' };
  } catch (error) {
    return { name, status: 'not-made', detail: messageOf(error) };
  }
}

async function missingPermissions(api: KubeApi, plan: Plan): Promise<string[]> {
  const { namespace } = plan;
  const exists = namespace && (await unlessRefused(api.get(namespaceRef(namespace)).then(Boolean), 403)) !== false;
  const needs = (resource: string, verbs: string[], more?: V1ResourceAttributes): V1ResourceAttributes[] =>
    verbs.map((verb) => ({ verb, resource, namespace, ...more }));
  const writing = ['create', 'patch', 'list', 'delete'];
  const needed = [
    ...needs('namespaces', exists ? [] : ['create', 'get', 'delete'], { namespace: undefined }),
    ...needs('pods', ['list', 'watch', 'delete', 'deletecollection']),
    ...needs('pods', ['get'], { subresource: 'log' }),
    ...needs('pods', ['get', 'create'], { subresource: 'exec' }),
    ...jobKinds(plan).flatMap(({ apiVersion, kind }) =>
      needs(`${kind.toLowerCase()}s`, /Job/.test(kind) ? [...writing, 'watch'] : writing, {
        group: apiVersion.replace(/\/?[^/]*$/, ''),
      }),
    ),
    ...needs(
      'pods',
      plan.cases.some(({ services }) => services.some(({ type }) => type === 'container')) ? ['create'] : [],
    ),
    ...needs('configmaps', namespace ? writing : []),
    ...needs('secrets', plan.secrets.length > 0 ? [...writing, 'get'] : []),
  ];
  const answers = needed.map(async (resourceAttributes) => {
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', metadata: { name: '' } };
    const { status } = await api.create({ ...review, spec: { resourceAttributes } });
    const { verb, resource, subresource } = resourceAttributes;
    return (status as V1SubjectAccessReviewStatus).allowed
      ? []
      : `${verb} ${resource}${subresource ? `/${subresource}` : ''}`;
  });
  const denied = (await Promise.all(answers)).flat();
  const where = namespace ? ` in namespace ${namespace}` : '; set `namespace` to one in which you may';
  return denied.length > 0 ? [`context ${api.context} may not ${denied.join(', ')}${where}`] : [];
}

/** What eksbench itself writes for the jobs. A manifest's other objects may be of any kind, whose plural is unknown. */
function jobKinds(plan: Plan): KindRef[] {
  const objects = plan.cases.flatMap((trialCase) => {
    const trial = { id: 'preflight', index: 0, case: trialCase.id, repeat: 0, warmup: false };
    const placement = placementOf(plan, trialCase);
    const all = renderJob({ plan, case: trialCase, trial, runId: 'preflight', namespace: 'default', placement });
    const own = all.filter((object) => object === all.at(-1) || ['Service', 'TrainingRuntime'].includes(object.kind));
    return trialCase.services.length > 0 ? [...own, { apiVersion: 'v1', kind: 'Service' }] : own;
  });
  return distinctKinds(objects);
}

/** If the nodes cannot be listed, the types stand, so that no result gets a type that it did not run on. */
async function hasInstanceTypes(api: KubeApi, plan: Plan): Promise<boolean> {
  if (!plan.cases.some(({ instanceType }) => instanceType)) return true;
  const nodes = await api.list<V1Node>({ apiVersion: 'v1', kind: 'Node' }).catch(() => []);
  return nodes.length === 0 || nodes.some(({ metadata }) => metadata?.labels?.[INSTANCE_TYPE_LABEL]);
}

function withoutInstanceTypes(original: Plan): Plan {
  const plan = structuredClone(original);
  for (const trialCase of plan.cases) {
    delete trialCase.instanceType;
    const objects: KubeObject[] = trialCase.job.manifest?.objects ?? [];
    for (const pod of podSpecsIn(objects)) delete pod.nodeSelector?.[INSTANCE_TYPE_LABEL];
  }
  plan.notes.push(`No node has the label ${INSTANCE_TYPE_LABEL}, so instance types are ignored.`);
  return plan;
}
