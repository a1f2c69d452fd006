import type { Price } from './plan.ts';
import { efsPrice, lustrePrice } from './prices.ts';

export interface FileSystemSize {
  gib: number;
  /** Provisioned throughput, for EFS. */
  mibPerSecond?: number;
  price: Price;
}

const MIB = 2 ** 20;
const GIB = 2 ** 30;

/** Lustre fills its disks unevenly, and jobs write beside the dataset. */
const LUSTRE_HEADROOM = 1.25;
const EFS_FILL_SECONDS = 900;
/** The upper bound is the lowest quota of any region. */
const EFS_THROUGHPUT = { least: 128, most: 1024 };

/** The file system that a run creates for a dataset, and what it costs. */
export function sizeFileSystem(type: 'fsx' | 'efs', datasetBytes: number = 0): FileSystemSize {
  if (type === 'fsx') {
    const needed = (datasetBytes * LUSTRE_HEADROOM) / GIB;
    const gib = needed <= 1200 ? 1200 : Math.ceil(needed / 2400) * 2400;
    return { gib, price: lustrePrice(gib) };
  }
  // Elastic throughput bills for each byte that a job reads, which no spending cap could follow.
  const wanted = Math.ceil(datasetBytes / MIB / EFS_FILL_SECONDS);
  const mibPerSecond = Math.min(Math.max(wanted, EFS_THROUGHPUT.least), EFS_THROUGHPUT.most);
  const gib = Math.max(1, Math.ceil(datasetBytes / GIB));
  return { gib, mibPerSecond, price: efsPrice(gib, mibPerSecond) };
}
