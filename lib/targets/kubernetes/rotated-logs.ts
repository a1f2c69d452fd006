import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { type ContainerRef, type KubeApi, unlessRefused } from './api.ts';

/** One start of one container. */
export interface LogSource extends ContainerRef {
  uid: string;
  node: string;
  restartCount: number;
}

const folderOf = ({ namespace, pod, uid, container }: LogSource): string =>
  `pods/${namespace}_${pod}_${uid}/${container}/`;

/**
 * The files that the kubelet has rotated away, oldest first; the log API serves only the newest.
 * Undefined if we may not read the node's logs, or it does not serve them.
 */
export async function listRotated(api: KubeApi, source: LogSource, signal: AbortSignal): Promise<string[] | undefined> {
  const index = await unlessRefused(api.nodeLog(source.node, folderOf(source), signal), 401, 403, 404, 405);
  if (!index) return undefined;
  const links = (await text(index)).matchAll(/href="((\d+)\.log\.\d{8}-\d{6}(?:\.gz)?)"/g);
  const names = [...links].filter(([, , count]) => Number(count) === source.restartCount).map(([, name = '']) => name);
  // A file is there in both forms while it is being compressed.
  return names.filter((name) => !names.includes(`${name}.gz`)).sort();
}

/** The files' text, in the form that the log API gives with timestamps. Most of what precedes `sinceTime` is left out. */
export async function* readRotated(
  api: KubeApi,
  source: LogSource,
  names: string[],
  { sinceTime, signal }: { sinceTime?: string; signal: AbortSignal },
): AsyncIterable<Buffer> {
  let midLine = false;
  let skipBefore = sinceTime ? Date.parse(sinceTime) : 0;
  for (const name of names) {
    const file = await api.nodeLog(source.node, folderOf(source) + name, signal);
    const records: Readable = name.endsWith('.gz') ? pipeline(file, createGunzip(), () => {}) : file;
    let rest = '';
    for await (const chunk of records.setEncoding('latin1')) {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      if (skipBefore > 0 && !(Date.parse(lines.at(-1)?.split(' ', 1)[0] ?? '') >= skipBefore)) continue;
      skipBefore = 0;
      const converted = lines.map((line) => {
        // `<time> <stream> <F or P> <text>`, where P is part of a longer line.
        const [header = '', time, tag] = /^(\S+) std(?:out|err) ([FP])\S* /.exec(line) ?? [];
        if (!header) throw new Error(`${name} on node ${source.node} is not a container runtime's log`);
        const prefix = midLine ? '' : `${time} `;
        midLine = tag === 'P';
        return prefix + line.slice(header.length) + (midLine ? '' : '\n');
      });
      yield Buffer.from(converted.join(''), 'latin1');
    }
  }
}
