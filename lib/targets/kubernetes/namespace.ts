import { runLabels } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import { RUN_TAG } from '../../runtime/deployment.ts';
import type { Run } from '../target.ts';
import { type KubeApi, type ObjectRef, unlessRefused } from './api.ts';
import type { Site } from './site.ts';

/** Marks the ConfigMap by which a run says that it is using a namespace that the user named. */
const TENANT_LABEL = 'eksbench.dev/tenant';

export const namespaceRef = (name: string): ObjectRef => ({ apiVersion: 'v1', kind: 'Namespace', name });

const ownedBy = (runId: string, name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: runLabels(runId) },
});

/** Only a namespace that we create gets the run's label, so one that existed before is never ours to delete. */
export async function enterNamespace(run: Run, { api, namespace }: Site): Promise<void> {
  if (!run.plan.namespace) {
    await unlessRefused(api.create(ownedBy(run.id, namespace)), 409);
    return;
  }
  // Someone who is confined to a namespace may not create it, even though it exists.
  await unlessRefused(api.create(ownedBy(run.id, namespace)), 409, 403);
  const labels = { ...runLabels(run.id), [TENANT_LABEL]: 'true' };
  await api.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `eksbench-${run.id}`, namespace, labels } });
}

/** The namespace, if it is this run's to delete. While another run uses it, it passes to that run instead. */
export async function ownedNamespace(
  api: KubeApi,
  runId: string,
  { namespace, shared }: { namespace: string; shared: boolean },
): Promise<KubeObject | undefined> {
  const read = api.get(namespaceRef(namespace));
  const found = await (shared ? unlessRefused(read, 403) : read);
  if (found?.metadata.labels?.[RUN_TAG] !== runId) return undefined;
  if (!shared || found.metadata.deletionTimestamp) return found;
  const tenants = await api.list({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace,
    labelSelector: `${TENANT_LABEL}=true`,
  });
  const heir = tenants.map(({ metadata }) => metadata.labels?.[RUN_TAG]).find((tenant) => tenant !== runId);
  if (!heir) return found;
  await api.apply(ownedBy(heir, namespace));
  return undefined;
}
