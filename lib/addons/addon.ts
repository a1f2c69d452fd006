import type { KubeObject } from '../jobs/objects.ts';

/** Files of a GitHub repository at one commit. */
export interface Download {
  repository: string;
  commit: string;
  /** The SHA-256 of each, by its path in the repository. */
  files: Record<string, string>;
  /** Absent: the files are plain manifests. */
  kustomize?: {
    /** The folder to build. */
    entry: string;
    /** Kustomizations to write in place of upstream's, by folder, each as its list of resources. */
    resources?: Record<string, string[]>;
  };
}

/** A kind of object, which a cluster serves or not. */
export interface Api {
  apiVersion: string;
  kind: string;
}

export interface BuiltinAddon {
  version: string;
  download?: Download;
  /** What to apply, given what was downloaded. */
  objects(downloaded: KubeObject[]): KubeObject[];
  /** A cluster that serves this has the add-on already. */
  provides?: Api;
  /** A cluster that serves this would be damaged by installing the add-on. */
  clashesWith?: Api;
}

const HOST = 'raw.githubusercontent.com';

/** A mirror holds each file under its upstream host and path. */
export function fileUrl({ repository, commit }: Download, path: string, mirror?: string): string {
  const base = mirror === undefined ? 'https:/' : mirror.replace(/\/+$/, '');
  return `${base}/${HOST}/${repository}/${commit}/${path}`;
}
