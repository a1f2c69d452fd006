import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { V1APIResource, V1APIResourceList, V1ListMeta, V1Status } from '@kubernetes/client-node';
import type { KubeObject } from '../../jobs/objects.ts';
import { type Clock, systemClock } from '../../runtime/clock.ts';
import {
  type ClusterAccess,
  type ContainerRef,
  type KindRef,
  type KubeApi,
  KubeError,
  type ObjectRef,
  refOf,
  refused,
  type Selection,
  unlessRefused,
  type WatchEvent,
} from './api.ts';
import { execIn } from './exec.ts';
import { Transport } from './transport.ts';

const WRITING = { fieldManager: 'eksbench', fieldValidation: 'Strict' };
const PAGE_SIZE = 500;
const WATCH_SECONDS = 240;

export async function connect(access: ClusterAccess, clock: Clock = systemClock): Promise<KubeApi> {
  return new Client(new Transport(access, clock), clock);
}

/** The library's typed calls drop the fields and kinds that they do not know, so objects travel as plain JSON. */
class Client implements KubeApi {
  readonly context: string;
  readonly server: string;
  private readonly http: Transport;
  private readonly clock: Clock;
  private readonly discovered = new Map<string, Promise<V1APIResource[]>>();

  constructor(http: Transport, clock: Clock) {
    this.http = http;
    this.clock = clock;
    this.context = http.context;
    this.server = http.server;
  }

  async version(): Promise<string> {
    return (await this.http.json<{ gitVersion: string }>({ path: '/version' })).gitVersion;
  }

  async apply(object: KubeObject, { dryRun }: { dryRun?: boolean } = {}): Promise<KubeObject> {
    return this.http.json({
      method: 'PATCH',
      path: await this.objectPath(refOf(object)),
      query: { ...WRITING, force: true, dryRun: dryRun ? 'All' : undefined },
      contentType: 'application/apply-patch+yaml',
      body: object,
    });
  }

  async create(object: KubeObject): Promise<KubeObject> {
    const path = await this.kindPath(refOf(object));
    return this.http.json({ method: 'POST', path, query: WRITING, body: object });
  }

  get<Found>(ref: ObjectRef): Promise<Found | undefined> {
    const read = this.objectPath(ref).then((path) => this.http.json<Found>({ path }));
    return unlessRefused(read, 404);
  }

  async list<Found>(selection: Selection): Promise<Found[]> {
    return (await this.snapshot<Found>(selection)).objects;
  }

  async *watch<Found>(selection: Selection, signal: AbortSignal): AsyncIterable<WatchEvent<Found>> {
    const { labelSelector, fieldSelector } = selection;
    let resourceVersion: string | undefined;
    let connected = false;
    while (!signal.aborted) {
      try {
        if (!resourceVersion) {
          const { objects, version } = await this.snapshot<Found>(selection, signal);
          resourceVersion = version;
          connected = true;
          yield { type: 'listed', objects };
        }
        const watching = { watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS, resourceVersion };
        const input = await this.http.open({
          path: await this.kindPath(selection),
          query: { labelSelector, fieldSelector, ...watching },
          silenceMs: (WATCH_SECONDS + 10) * 1000,
          signal,
        });
        try {
          for await (const line of createInterface({ input }).on('error', () => {})) {
            const { type, object } = JSON.parse(line) as { type: string; object: KubeObject & V1Status };
            if (type === 'ERROR') throw new KubeError(object.code ?? 500, object.message ?? 'the watch failed');
            resourceVersion = object.metadata.resourceVersion;
            if (type !== 'BOOKMARK')
              yield { type: type === 'DELETED' ? 'deleted' : 'changed', object: object as Found };
          }
        } finally {
          input.destroy();
        }
        await this.clock.sleep(100, signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!connected || refused(error, 400, 401, 403, 404)) throw error;
        // 410: the server no longer has the changes since our version.
        if (refused(error, 410)) resourceVersion = undefined;
        await this.clock.sleep(500, signal);
      }
    }
  }

  async delete(ref: ObjectRef, { graceSeconds }: { graceSeconds?: number } = {}): Promise<void> {
    await this.remove(this.objectPath(ref), {}, graceSeconds);
  }

  async deleteAll(selection: Selection, { graceSeconds }: { graceSeconds?: number } = {}): Promise<void> {
    const { labelSelector, fieldSelector } = selection;
    await this.remove(this.kindPath(selection), { labelSelector, fieldSelector }, graceSeconds);
  }

  logs({ namespace, pod, container }: ContainerRef, options: Parameters<KubeApi['logs']>[1]): Promise<Readable> {
    const { signal, ...query } = options;
    const path = `/api/v1/namespaces/${namespace}/pods/${pod}/log`;
    return this.http.open({ path, query: { container, ...query }, signal, ...(query.follow && { silenceMs: 0 }) });
  }

  nodeLog(node: string, path: string, signal: AbortSignal): Promise<Readable> {
    return this.http.open({ path: `/api/v1/nodes/${node}/proxy/logs/${path}`, signal });
  }

  async exec(container: ContainerRef, command: string[], options: Parameters<KubeApi['exec']>[2]): Promise<Readable> {
    return execIn(await this.http.authorized(), container, command, options ?? {});
  }

  private async remove(path: Promise<string>, query: Partial<Selection>, gracePeriodSeconds?: number): Promise<void> {
    const body = { propagationPolicy: 'Background', gracePeriodSeconds };
    const removal = path.then((found) => this.http.json({ method: 'DELETE', path: found, query, body }));
    await unlessRefused(removal, 404);
  }

  private async snapshot<Found>(
    selection: Selection,
    signal?: AbortSignal,
  ): Promise<{ objects: Found[]; version?: string }> {
    const { apiVersion, kind, labelSelector, fieldSelector } = selection;
    const path = await this.kindPath(selection);
    const objects: Found[] = [];
    let metadata: V1ListMeta & { continue?: string } = {};
    do {
      const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: metadata.continue };
      const page = await this.http.json<{ items: Found[] | null; metadata: V1ListMeta }>({ path, query, signal });
      // The items of a built-in list do not say what they are.
      for (const item of page.items ?? []) objects.push({ apiVersion, kind, ...item });
      metadata = page.metadata;
    } while (metadata.continue);
    return { objects, version: metadata.resourceVersion };
  }

  private async objectPath(ref: ObjectRef): Promise<string> {
    return `${await this.kindPath(ref)}/${encodeURIComponent(ref.name)}`;
  }

  private async kindPath({ apiVersion, kind, namespace }: KindRef): Promise<string> {
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const isKind = (resource: V1APIResource): boolean => resource.kind === kind && !resource.name.includes('/');
    // A miss is asked again, since add-ons bring new kinds.
    const known = await this.discovered.get(root)?.catch(() => []);
    const resource = known?.find(isKind) ?? (await this.discover(root)).find(isKind);
    if (!resource) throw new KubeError(404, `the cluster has no kind ${kind} in ${apiVersion}`);
    return `${root}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ''}/${resource.name}`;
  }

  private discover(root: string): Promise<V1APIResource[]> {
    const asked = unlessRefused(this.http.json<V1APIResourceList>({ path: root }), 404);
    const resources = asked.then((list) => list?.resources ?? []);
    this.discovered.set(root, resources);
    return resources;
  }
}
