import type { Plan, Pool, Storage } from '../../../plan/plan.ts';
import { asPrefix, parseS3Url } from '../../../results/s3-blobs.ts';

export type FileSystemStorage = Extract<Storage, { type: 'fsx' | 'efs' }>;
/** Storage that a run mounts through a volume of its own. */
export type VolumeStorage = Extract<Storage, { type: 'fsx' | 'efs' | 's3' }>;

export interface DatasetSize {
  files: number;
  bytes: number;
}

/** A file system that can be mounted. `create-storage` leaves it for `stage-dataset`. */
export interface Mount {
  id: string;
  lustre?: { dnsName: string; mountName: string };
  /** What it must hold once staged. */
  expected?: DatasetSize;
}

/** The name of a storage's note in one group of the run's state. */
export const noteOf = (group: 'datasets' | 'file-systems' | 'mounts' | 'environment', storageName: string): string =>
  `${group}/storage-${storageName}`;

export function volumesOf(plan: Plan): VolumeStorage[] {
  return plan.storage.filter((storage): storage is VolumeStorage => ['fsx', 'efs', 's3'].includes(storage.type));
}

export function poolsUsing(plan: Plan, storage: Storage): Pool[] {
  const ids = new Set(plan.cases.filter((each) => each.storage === storage.name).map((each) => each.pool));
  return plan.pools.filter((pool) => ids.has(pool.id));
}

/** A dataset is a folder: `s3://data/c4` must not take in `c4-old/`. */
export function datasetLocation(url: string): { bucket: string; prefix: string } {
  const { bucket = '', key = '' } = parseS3Url(url) ?? {};
  return { bucket, prefix: asPrefix(key) };
}
