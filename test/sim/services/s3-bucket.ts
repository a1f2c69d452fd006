import { createHash } from 'node:crypto';

export function etagOf(chunks) {
  const hash = createHash('md5');
  for (const chunk of chunks) hash.update(chunk);
  return `"${hash.digest('hex')}"`;
}

export const sizeOf = (chunks) => chunks.reduce((size, chunk) => size + chunk.length, 0);

/** Bytes `start` to `end` (exclusive) of a list of buffers, without copying them. */
export function sliceOf(chunks, start, end) {
  const slice = [];
  let offset = 0;
  for (const chunk of chunks) {
    if (offset < end && offset + chunk.length > start) {
      slice.push(chunk.subarray(Math.max(0, start - offset), end - offset));
    }
    offset += chunk.length;
  }
  return slice;
}

/** A versioned bucket. A version is `{id, chunks, size, etag, modified}`, or a delete marker, which has no chunks. */
export class Bucket {
  uploads = new Map();
  /** Each key's versions, oldest first. */
  versions = new Map();
  /** The keys whose newest version is an object, in order. */
  keys = [];

  current(key) {
    const newest = this.versions.get(key)?.at(-1);
    return newest?.chunks ? newest : undefined;
  }

  add(key, version) {
    if (!this.versions.has(key)) this.versions.set(key, []);
    this.versions.get(key).push(version);
    this.#index(key);
  }

  removeVersion(key, id) {
    const kept = (this.versions.get(key) ?? []).filter((version) => version.id !== id);
    this.versions.set(key, kept);
    this.#index(key);
  }

  /** The position of the first key that is not before `key`. */
  seek(key) {
    let [low, high] = [0, this.keys.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.keys[middle] < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** One page of keys and common prefixes after `after`, and where the next page starts. */
  page({ prefix, delimiter, after, limit }) {
    const page = { keys: [], prefixes: [] };
    let last = after;
    let place = this.seek(after > prefix ? `${after}\0` : prefix);
    while (this.keys[place]?.startsWith(prefix)) {
      if (page.keys.length + page.prefixes.length === limit) return { ...page, next: last };
      const key = this.keys[place];
      const cut = delimiter ? key.indexOf(delimiter, prefix.length) : -1;
      if (cut < 0) page.keys.push(key);
      else page.prefixes.push(key.slice(0, cut + delimiter.length));
      last = cut < 0 ? key : `${page.prefixes.at(-1)}\uffff`;
      place = cut < 0 ? place + 1 : this.seek(last);
    }
    return page;
  }

  #index(key) {
    const place = this.seek(key);
    const listed = this.keys[place] === key;
    if (this.current(key) && !listed) this.keys.splice(place, 0, key);
    if (!this.current(key) && listed) this.keys.splice(place, 1);
  }
}
