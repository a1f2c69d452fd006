import type { FileSystemSize } from '../../../plan/file-systems.ts';

/** What either service is asked to create. */
export interface NewFileSystem {
  /** The same for every attempt, so that a repeat finds the first one's file system. */
  token: string;
  size: FileSystemSize;
  dataset?: string;
  tags: { Key: string; Value: string }[];
}
