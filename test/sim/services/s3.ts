import { Readable } from 'node:stream';
import { awsError } from '../aws/errors.ts';
import { Bucket, etagOf, sizeOf, sliceOf } from './s3-bucket.ts';

const MIN_PART = 5 * 2 ** 20;
const MAX_PART = 5 * 2 ** 30;
const ZEROS = Buffer.alloc(2 ** 20);

class Body extends Readable {
  #chunks;
  #next = 0;

  constructor(chunks) {
    super();
    this.#chunks = chunks;
  }

  _read() {
    const chunk = this.#chunks[this.#next++];
    this.push(chunk ? Buffer.from(chunk) : null);
  }

  async transformToByteArray() {
    return new Uint8Array(Buffer.concat(this.#chunks));
  }

  async transformToString(encoding = 'utf8') {
    return Buffer.concat(this.#chunks).toString(encoding);
  }
}

/** An object of a given size that takes no memory. */
const zeros = (size) => sliceOf(Array(Math.ceil(size / ZEROS.length)).fill(ZEROS), 0, size);

async function chunksOf({ Body: body = '', ContentLength }) {
  if (!body.pipe) return body.length > 0 ? [Buffer.from(body)] : [];
  if (ContentLength === undefined) throw awsError('NotImplemented', 'A stream needs its ContentLength', 501);
  return (await body.toArray()).map((chunk) => Buffer.from(chunk));
}

/** `hollowAbove`: bodies of more bytes than this keep only their size. `encodeKeys`: events URL-encode keys. */
export function s3Service({ clock, events, region, pageSize = 1000, hollowAbove = Infinity, encodeKeys = false }) {
  const buckets = new Map();
  let serial = 0;

  function bucketOf(name) {
    if (!buckets.has(name)) throw awsError('NoSuchBucket', 'The specified bucket does not exist', 404);
    return buckets.get(name);
  }

  function announce(type, reason, bucket, key, version, more) {
    const object = {
      key: encodeKeys ? encodeURIComponent(key).replaceAll('%2F', '/').replaceAll('%20', '+') : key,
      size: version.size,
      etag: version.etag?.slice(1, -1),
      'version-id': version.id,
      sequencer: serial.toString(16).toUpperCase().padStart(18, '0'),
    };
    const detail = { version: '0', bucket: { name: bucket }, object, reason, ...more };
    events.emit({ source: 'aws.s3', 'detail-type': type, resources: [`arn:aws:s3:::${bucket}`], detail });
  }

  function stored(chunks) {
    const size = sizeOf(chunks);
    return size > hollowAbove
      ? { chunks: zeros(size), size, etag: `"hollow${++serial}"` }
      : { chunks, size, etag: etagOf(chunks) };
  }

  function write(input, content, reason) {
    const { Bucket: name, Key: key, IfMatch, IfNoneMatch, ContentType, Metadata } = input;
    if (Buffer.byteLength(key) > 1024) throw awsError('KeyTooLongError', 'Your key is too long', 400);
    const existing = bucketOf(name).current(key);
    if (IfMatch && !existing) throw awsError('NoSuchKey', 'The specified key does not exist.', 404);
    if ((IfNoneMatch && existing) || (IfMatch && IfMatch !== existing.etag)) {
      throw awsError('PreconditionFailed', 'At least one of the pre-conditions you specified did not hold', 412);
    }
    const version = { ...content, id: `v${++serial}`, modified: new Date(clock.now()), ContentType, Metadata };
    bucketOf(name).add(key, version);
    announce('Object Created', reason, name, key, version);
    return { ETag: version.etag, VersionId: version.id };
  }

  function read({ Bucket: name, Key: key, VersionId, IfMatch }, missing) {
    const bucket = bucketOf(name);
    const version = VersionId ? bucket.versions.get(key)?.find(({ id }) => id === VersionId) : bucket.current(key);
    if (!version) throw awsError(missing ?? (VersionId ? 'NoSuchVersion' : 'NoSuchKey'), `No such key: ${key}`, 404);
    if (!version.chunks) throw awsError('MethodNotAllowed', 'The specified version is a delete marker', 405);
    if (IfMatch && IfMatch !== version.etag) throw awsError('PreconditionFailed', 'The ETag differs', 412);
    return version;
  }

  function ranged(version, range) {
    if (!range) return version.chunks;
    const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(range);
    const start = first ? Number(first) : Math.max(0, version.size - Number(last));
    if (start >= version.size) throw awsError('InvalidRange', 'The requested range is not satisfiable', 416);
    return sliceOf(version.chunks, start, first && last ? Number(last) + 1 : version.size);
  }

  function copied({ CopySource, CopySourceRange }) {
    const [, name, key, VersionId] = /^\/?([^/]+)\/([^?]*)(?:\?versionId=(.*))?$/.exec(CopySource);
    const source = read({ Bucket: name, Key: decodeURIComponent(key), VersionId });
    const chunks = ranged(source, CopySourceRange);
    if (sizeOf(chunks) > MAX_PART) throw awsError('InvalidRequest', 'The copy source is larger than 5 GiB', 400);
    return stored(chunks);
  }

  function remove(name, { Key: key, VersionId, IfMatch }) {
    const bucket = bucketOf(name);
    if (IfMatch) read({ Bucket: name, Key: key, IfMatch });
    const marker = { id: VersionId ?? `v${++serial}` };
    if (VersionId) bucket.removeVersion(key, VersionId);
    else bucket.add(key, marker);
    const how = VersionId ? 'Permanently Deleted' : 'Delete Marker Created';
    announce('Object Deleted', 'DeleteObject', name, key, marker, { 'deletion-type': how });
    return { Key: key, VersionId: marker.id, DeleteMarker: !VersionId };
  }

  function uploadOf({ Bucket: name, Key: key, UploadId }) {
    const upload = bucketOf(name).uploads.get(UploadId);
    if (upload?.input.Key !== key) throw awsError('NoSuchUpload', 'The specified upload does not exist.', 404);
    return upload;
  }

  function addPart(input, content) {
    if (!(input.PartNumber >= 1 && input.PartNumber <= 10_000)) {
      throw awsError('InvalidArgument', 'Part number must be an integer between 1 and 10000, inclusive', 400);
    }
    uploadOf(input).parts.set(input.PartNumber, content);
    return { ETag: content.etag };
  }

  const headers = ({ id, etag, size, modified, ContentType, Metadata }) => ({
    ...{ VersionId: id, ETag: etag, ContentLength: size, LastModified: modified },
    ...{ ContentType, Metadata },
  });

  const operations = {
    PutObject: async (input) => write(input, stored(await chunksOf(input)), 'PutObject'),
    CopyObject: (input) => ({ CopyObjectResult: write(input, copied(input), 'CopyObject') }),
    HeadObject: (input) => headers(read(input, 'NotFound')),
    GetObject(input) {
      const version = read(input);
      const chunks = ranged(version, input.Range);
      return { ...headers(version), ContentLength: sizeOf(chunks), Body: new Body(chunks) };
    },
    HeadBucket({ Bucket: name }) {
      if (!buckets.has(name)) throw awsError('NotFound', 'UnknownError', 404);
      return { BucketRegion: buckets.get(name).region };
    },
    DeleteObject: (input) => remove(input.Bucket, input),
    DeleteObjects({ Bucket: name, Delete: { Objects: objects = [], Quiet } }) {
      if (objects.length < 1 || objects.length > 1000) throw awsError('MalformedXML', 'Give 1 to 1000 keys', 400);
      const deleted = objects.map((object) => remove(name, object));
      return { Deleted: Quiet ? undefined : deleted };
    },
    ListObjectsV2({ Bucket: name, Prefix = '', Delimiter, ContinuationToken, StartAfter = '', MaxKeys = 1000 }) {
      const bucket = bucketOf(name);
      const [after, limit] = [ContinuationToken ?? StartAfter, Math.min(MaxKeys, pageSize)];
      const { keys, prefixes, next } = bucket.page({ prefix: Prefix, delimiter: Delimiter, after, limit });
      const entry = (key, { size, etag, modified }) => ({ Key: key, Size: size, ETag: etag, LastModified: modified });
      return {
        Contents: keys.length > 0 ? keys.map((key) => entry(key, bucket.current(key))) : undefined,
        CommonPrefixes: prefixes.length > 0 ? prefixes.map((prefix) => ({ Prefix: prefix })) : undefined,
        KeyCount: keys.length + prefixes.length,
        IsTruncated: next !== undefined,
        NextContinuationToken: next,
      };
    },
    CreateMultipartUpload(input) {
      bucketOf(input.Bucket).uploads.set(`upload${++serial}`, { input, parts: new Map() });
      return { UploadId: `upload${serial}` };
    },
    UploadPart: async (input) => addPart(input, stored(await chunksOf(input))),
    UploadPartCopy: (input) => ({ CopyPartResult: addPart(input, copied(input)) }),
    CompleteMultipartUpload(input) {
      const upload = uploadOf(input);
      const listed = input.MultipartUpload?.Parts ?? [];
      if (listed.length === 0) throw awsError('MalformedXML', 'You must specify at least one part', 400);
      const chunks = listed.flatMap(({ PartNumber, ETag }, place) => {
        const part = upload.parts.get(PartNumber);
        if (!part || part.etag !== ETag) throw awsError('InvalidPart', `Part ${PartNumber} was not found`, 400);
        if (PartNumber <= listed[place - 1]?.PartNumber) throw awsError('InvalidPartOrder', 'Not ascending', 400);
        if (part.size < MIN_PART && place < listed.length - 1) {
          throw awsError('EntityTooSmall', 'Your proposed upload is smaller than the minimum allowed size', 400);
        }
        return part.chunks;
      });
      const content = { chunks, size: sizeOf(chunks), etag: `"${input.UploadId}-${listed.length}"` };
      const written = write({ ...upload.input, ...input }, content, 'CompleteMultipartUpload');
      bucketOf(input.Bucket).uploads.delete(input.UploadId);
      return written;
    },
    AbortMultipartUpload(input) {
      uploadOf(input);
      bucketOf(input.Bucket).uploads.delete(input.UploadId);
    },
  };

  function createBucket(name, options) {
    if (!buckets.has(name)) buckets.set(name, Object.assign(new Bucket(), { region }, options));
    return buckets.get(name);
  }

  return {
    operations,
    buckets,
    createBucket,
    /** Makes the bucket too. `body` is text, bytes or `{size}`. */
    put(bucket, key, body) {
      createBucket(bucket);
      const { size } = body;
      const content = size ? { chunks: zeros(size), size, etag: `"hollow${size}"` } : stored([Buffer.from(body)]);
      return write({ Bucket: bucket, Key: key }, content, 'PutObject');
    },
    delete: (bucket, key) => remove(bucket, { Key: key }),
    text(bucket, key) {
      const version = bucketOf(bucket).current(key);
      return version && Buffer.concat(version.chunks).toString();
    },
    keys: (bucket, prefix = '') => bucketOf(bucket).keys.filter((key) => key.startsWith(prefix)),
  };
}
