import pMap from 'p-map';
import { runSelector } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import type { Leftover } from '../../results/record.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { RunRef } from '../target.ts';
import { type KindRef, type ObjectRef, refOf, unlessRefused } from './api.ts';
import { namespaceRef, ownedNamespace } from './namespace.ts';
import { POD, timeOf } from './pods.ts';
import { POD_EXIT_MS } from './remove.ts';
import type { Site } from './site.ts';
import { distinctKinds, SERVICE_NOTES, SITE_NOTE, type SiteNote } from './site-note.ts';

/** One pass: deletes what carries the run's label, and gives what it found. Only an empty answer means clean. */
export async function clearSite(run: RunRef, { api }: Site): Promise<Leftover[]> {
  const [note, services] = await Promise.all([
    run.state.get<SiteNote>(SITE_NOTE),
    run.state.all<ObjectRef[]>(SERVICE_NOTES),
  ]);
  if (!note) return [];
  const { namespace } = note;
  const labelSelector = runSelector(run.id);
  const leftovers: Leftover[] = [];
  const attempt = (type: string, id: string, work: () => Promise<unknown>): Promise<unknown> =>
    work().catch((error: unknown) => leftovers.push({ type, id, detail: messageOf(error) }));

  const remove = async (object: KubeObject): Promise<void> => {
    const { kind, metadata } = object;
    const leftover: Leftover = { type: kind, id: [metadata.namespace, metadata.name].filter(Boolean).join('/') };
    leftovers.push(leftover);
    const dueAt = timeOf(metadata.deletionTimestamp);
    // A node that is gone never confirms that its pods have stopped.
    const overdue = kind === POD.kind && dueAt !== undefined && run.world.clock.now() - dueAt > POD_EXIT_MS;
    if (dueAt !== undefined && kind !== POD.kind) return;
    await api.delete(refOf(object), kind === POD.kind ? { graceSeconds: overdue ? 0 : 1 } : {}).catch((error) => {
      leftover.detail = messageOf(error);
    });
  };
  const clearKind = (kind: KindRef): Promise<unknown> =>
    attempt(kind.kind, `${namespace}/*`, async () => {
      const scope = kind.kind === 'PersistentVolume' ? {} : { namespace };
      const found = await unlessRefused(api.list({ ...kind, ...scope, labelSelector }), 404);
      await pMap(found ?? [], remove, { concurrency: 32 });
    });

  // Pods come second, or their owners would make them again.
  const kinds = distinctKinds([...note.kinds, ...services.flat()]).filter(({ kind }) => kind !== POD.kind);
  await Promise.all(kinds.map(clearKind));
  await clearKind(POD);
  await attempt('Namespace', namespace, async () => {
    const owned = await ownedNamespace(api, run.id, note);
    if (!owned) return;
    if (!owned.metadata.deletionTimestamp) await api.delete(namespaceRef(namespace));
    leftovers.push({ type: 'Namespace', id: namespace });
  });
  return leftovers;
}
