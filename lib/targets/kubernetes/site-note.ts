import type { KubeObject } from '../../jobs/objects.ts';
import type { KindRef } from './api.ts';

export const SITE_NOTE = 'site';

/** Written before anything is created, so that teardown needs only the run id. */
export interface SiteNote {
  context: string;
  server: string;
  namespace: string;
  /** The user named the namespace, so other runs may be in it. */
  shared: boolean;
  /** Every kind that the run may create, but for those in charts. */
  kinds: KindRef[];
}

/** Each note of this group holds the ObjectRefs of a trial's services, which only helm can tell. */
export const SERVICE_NOTES = 'service-objects';

export function distinctKinds(objects: Pick<KubeObject, 'apiVersion' | 'kind'>[]): KindRef[] {
  return [...new Map(objects.map(({ apiVersion, kind }) => [`${apiVersion} ${kind}`, { apiVersion, kind }])).values()];
}
