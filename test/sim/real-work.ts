import { Gzip } from 'node:zlib';

/** Node lists its pending file operations but not zlib's, so those are counted here. */
const compressing = new Set();
const zlibBase = Object.getPrototypeOf(Object.getPrototypeOf(Gzip.prototype));
const transform = zlibBase._transform;
zlibBase._transform = function (chunk, encoding, done) {
  compressing.add(this);
  transform.call(this, chunk, encoding, (error) => {
    compressing.delete(this);
    done(error);
  });
};

const FILE_REQUESTS = new Set(['FSReqCallback', 'FSReqPromise', 'CloseReq']);

/** Whether Node's thread pool is at work on something that takes no simulated time. */
export function realWorkPending() {
  for (const stream of compressing) {
    if (stream.destroyed) compressing.delete(stream);
    // A full stream waits for its reader, who may be asleep.
    else if (stream.readableLength < stream.readableHighWaterMark) return true;
  }
  return process.getActiveResourcesInfo().some((resource) => FILE_REQUESTS.has(resource));
}
