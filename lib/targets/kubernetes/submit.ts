import type { KubeObject } from '../../jobs/objects.ts';
import type { Clock } from '../../runtime/clock.ts';
import { type KubeApi, refused, unlessRefused } from './api.ts';

/** A job that waits for its services. The watch submits it, and meanwhile keeps their logs and names their failures. */
export interface HeldJob {
  objects: KubeObject[];
  /** How many of the services' pods must be ready. */
  servicePods: number;
}

export const heldJobNote = (trialId: string): string => `held-jobs/${trialId}`;

/** The last object is the job. All that it may refer to comes first, but for Services, which only its pods use. */
export async function submit(api: KubeApi, clock: Clock, objects: KubeObject[]): Promise<void> {
  const last = objects.filter((object) => object === objects.at(-1) || object.kind === 'Service');
  for (const wave of [objects.filter((object) => !last.includes(object)), last]) {
    await allSettled(wave.map((object) => apply(api, clock, object)));
  }
}

/** Trainer's webhook looks a job's runtime up in a cache, which may not have it yet. */
async function apply(api: KubeApi, clock: Clock, object: KubeObject, waitMs = 100): Promise<void> {
  try {
    await api.apply(object);
  } catch (error) {
    const early = refused(error, 400, 403, 422) && /must be created before the TrainJob/.test(error.message);
    if (early && waitMs <= 5000) {
      await clock.sleep(waitMs);
      return apply(api, clock, object, waitMs * 2);
    }
    // Volcano and JobSet fill in defaults only on creation, and refuse a repeat that would remove them.
    if (rejectionOf(error) === undefined || !(await exists(api, object))) throw error;
  }
}

/** By listing, which the run may do to each kind that it makes. */
async function exists(api: KubeApi, { apiVersion, kind, metadata: { name, namespace } }: KubeObject): Promise<boolean> {
  const listing = api.list({ apiVersion, kind, namespace, fieldSelector: `metadata.name=${name}` });
  return Boolean((await unlessRefused(listing, 400, 403, 404))?.length);
}

/** Throws the first error, but only once no write is in flight, so that what follows can remove them all. */
export async function allSettled(writes: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(writes);
  await Promise.all(writes);
}

/** The reason, if the error means that the cluster will never take the spec. */
export function rejectionOf(error: unknown): string | undefined {
  // Server-side apply reports a field that the schema lacks as an internal error.
  const unknownField = refused(error, 500) && /failed to create typed patch/.test(error.message);
  return unknownField || refused(error, 400, 403, 404, 413, 422)
    ? `spec rejected by the cluster: ${(error as Error).message}`
    : undefined;
}
