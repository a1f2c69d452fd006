const groupOf = (apiVersion) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : '');
/** `Pod`, `Job.batch`, `Job.batch.volcano.sh`. */
export const typeOf = ({ apiVersion, kind }) => (groupOf(apiVersion) ? `${kind}.${groupOf(apiVersion)}` : kind);
const keyOf = (namespace, name) => `${namespace ?? ''}/${name}`;

/** A cluster's objects. A stored object is never changed, only replaced. */
export class Store {
  #types = new Map();
  #listeners = new Map();
  /** The keys of each owner's dependents, by the owner's uid. */
  #dependents = new Map();
  #serial = 0;

  constructor(clock) {
    this.clock = clock;
  }

  /** Kubernetes keeps times to the second. */
  time(ms = this.clock.now()) {
    return `${new Date(ms).toISOString().slice(0, 19)}Z`;
  }

  suffix() {
    return (36 ** 4 * 11 + ++this.#serial).toString(36);
  }

  get(type, namespace, name) {
    return this.#types.get(type)?.get(keyOf(namespace, name));
  }

  /** The stored version of an object, unless that has been deleted. */
  fresh(object) {
    const stored = this.get(typeOf(object), object.metadata.namespace, object.metadata.name);
    return stored?.metadata.uid === object.metadata.uid ? stored : undefined;
  }

  all(type) {
    return type ? [...(this.#types.get(type)?.values() ?? [])] : [...this.#types.keys()].flatMap((t) => this.all(t));
  }

  ownedBy(owner) {
    return [...(this.#dependents.get(owner.metadata.uid)?.values() ?? [])];
  }

  /** Calls `listener(object, deleted)` at each change of that type. Gives a function that ends this. */
  on(type, listener) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Set());
    this.#listeners.get(type).add(listener);
    return () => this.#listeners.get(type).delete(listener);
  }

  put(given) {
    const type = typeOf(given);
    const resourceVersion = String(++this.#serial);
    const identity = given.metadata.uid ? {} : { uid: `uid-${resourceVersion}`, creationTimestamp: this.time() };
    const object = { ...given, metadata: { ...given.metadata, ...identity, resourceVersion } };
    if (!this.#types.has(type)) this.#types.set(type, new Map());
    this.#types.get(type).set(keyOf(object.metadata.namespace, object.metadata.name), object);
    for (const { uid } of object.metadata.ownerReferences ?? []) {
      if (!this.#dependents.has(uid)) this.#dependents.set(uid, new Map());
      this.#dependents.get(uid).set(object.metadata.uid, object);
    }
    for (const listener of this.#listeners.get(type) ?? []) listener(object, false);
    return object;
  }

  /** Merges fields into the status of an object that still exists. */
  setStatus(object, status) {
    const stored = this.fresh(object);
    return stored && this.put({ ...stored, status: { ...stored.status, ...status } });
  }

  remove(given) {
    const object = this.fresh(given);
    if (!object) return;
    const type = typeOf(object);
    this.#types.get(type).delete(keyOf(object.metadata.namespace, object.metadata.name));
    for (const { uid } of object.metadata.ownerReferences ?? []) this.#dependents.get(uid).delete(object.metadata.uid);
    for (const listener of this.#listeners.get(type) ?? []) listener(object, true);
  }

  record(object, type, reason, message) {
    const { name, namespace = 'default', uid } = object.metadata;
    const [firstTimestamp, lastTimestamp] = [this.time(), this.time()];
    this.put({
      ...{ apiVersion: 'v1', kind: 'Event', metadata: { name: `${name}.${this.suffix()}`, namespace } },
      involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
      ...{ type, reason, message, count: 1, firstTimestamp, lastTimestamp },
    });
  }
}

/** Runs `work` once for any number of calls in one burst of changes. */
export function coalesced(work) {
  const pending = new Set();
  return (key) => {
    if (pending.has(key)) return;
    pending.add(key);
    queueMicrotask(() => {
      pending.delete(key);
      work(key);
    });
  };
}
