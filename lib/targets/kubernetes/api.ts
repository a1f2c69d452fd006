import type { Readable } from 'node:stream';
import type { KubeObject } from '../../jobs/objects.ts';

export type ClusterAccess =
  /** The user's kubeconfig. Absent `context`: its current one. */
  | { type: 'kubeconfig'; context?: string }
  /** `token` is asked before each request, and renews itself. */
  | { type: 'eks'; server: string; certificateAuthority: string; token(): Promise<string> };

export interface KindRef {
  apiVersion: string;
  kind: string;
  namespace?: string;
}

export interface ObjectRef extends KindRef {
  name: string;
}

export interface Selection extends KindRef {
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ContainerRef {
  namespace: string;
  pod: string;
  container: string;
}

/** The API server's refusal. `status` is the HTTP status, and 404 also stands for a kind that the cluster lacks. */
export class KubeError extends Error {
  override name = 'KubeError';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function refused(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** The call's result, or undefined when it is refused with one of `statuses`. */
export function unlessRefused<Result>(call: Promise<Result>, ...statuses: number[]): Promise<Result | undefined> {
  return call.catch((error: unknown) => {
    if (refused(error, ...statuses)) return undefined;
    throw error;
  });
}

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): ObjectRef {
  return { apiVersion, kind, name, namespace };
}

/** `listed` comes again whenever changes were missed, and replaces all that was known. */
export type WatchEvent<Found> = { type: 'listed'; objects: Found[] } | { type: 'changed' | 'deleted'; object: Found };

/** The part of the Kubernetes API that eksbench uses. Objects are plain JSON, so their times are strings. */
export interface KubeApi {
  /** The kubeconfig context, or the server's address. */
  readonly context: string;
  readonly server: string;
  version(): Promise<string>;
  /** Server-side apply, forced, with strict field validation. */
  apply(object: KubeObject, options?: { dryRun?: boolean }): Promise<KubeObject>;
  /** Refused with 409 if the object exists. */
  create(object: KubeObject): Promise<KubeObject>;
  get<Found = KubeObject>(ref: ObjectRef): Promise<Found | undefined>;
  /** Every page. */
  list<Found = KubeObject>(selection: Selection): Promise<Found[]>;
  /** Gives what exists, then each change, reconnecting as needed, until `signal` aborts. */
  watch<Found = KubeObject>(selection: Selection, signal: AbortSignal): AsyncIterable<WatchEvent<Found>>;
  /** With background propagation. An absent object is no error. */
  delete(ref: ObjectRef, options?: { graceSeconds?: number }): Promise<void>;
  deleteAll(selection: Selection, options?: { graceSeconds?: number }): Promise<void>;
  logs(
    container: ContainerRef,
    options: {
      follow: boolean;
      timestamps: boolean;
      sinceTime?: string;
      previous?: boolean;
      tailLines?: number;
      signal: AbortSignal;
    },
  ): Promise<Readable>;
  /** A file under a node's /var/log, or the HTML index of a folder there, as its kubelet serves them. */
  nodeLog(node: string, path: string, signal: AbortSignal): Promise<Readable>;
  /** The command's standard output. The stream fails if the command does. */
  exec(
    container: ContainerRef,
    command: string[],
    options?: { stdin?: Readable; signal?: AbortSignal },
  ): Promise<Readable>;
}
