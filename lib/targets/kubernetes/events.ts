import type { CoreV1Event } from '@kubernetes/client-node';
import { unlessRefused } from './api.ts';
import type { Site } from './site.ts';

/** What is kept of an Event, which the cluster forgets after an hour. */
export interface KeptEvent {
  at: string;
  type: string;
  reason: string;
  kind: string;
  name: string;
  message: string;
}

const MOST_SINGLE_QUERIES = 8;
const MOST_KEPT = 2000;

/** The events of the objects named, and of any whose name extends one of theirs. */
export async function listEvents(
  { api, namespace }: Site,
  job: string,
  pods: string[],
  lacksPods: boolean,
): Promise<KeptEvent[]> {
  const names = new Set([job, ...pods]);
  // A namespace holds an hour's worth of other trials' events. While pods are lacking, an owner in between may speak.
  const narrow = !lacksPods && names.size <= MOST_SINGLE_QUERIES;
  const fields = narrow ? [...names].map((name) => `involvedObject.name=${name}`) : [undefined];
  const lists = fields.map((fieldSelector) =>
    unlessRefused(api.list<CoreV1Event>({ apiVersion: 'v1', kind: 'Event', namespace, fieldSelector }), 403),
  );
  return (await Promise.all(lists))
    .flatMap((events) => events ?? [])
    .map(({ involvedObject: { kind = '', name = '' }, type = '', reason = '', message = '', ...event }) => {
      const at = String(event.firstTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp);
      return { at, type, reason, kind, name, message };
    })
    .filter(({ name }) => names.has(name) || name.startsWith(`${job}-`));
}

const lineOf = ({ at, type, reason, kind, name, message }: KeptEvent): string =>
  `${at} ${type} ${reason} ${kind}/${name}: ${message.replaceAll('\n', ' ')}\n`;

/** In order of time, each once. Warnings are the last to be dropped. */
export function mergeEvents(kept: KeptEvent[], found: KeptEvent[]): KeptEvent[] {
  const all = [...new Map([...kept, ...found].map((event) => [lineOf(event), event])).values()];
  const ranked = all.sort((a, b) => Number(b.type === 'Warning') - Number(a.type === 'Warning'));
  return ranked.slice(0, MOST_KEPT).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

export const formatEvents = (events: KeptEvent[]): string => events.map(lineOf).join('');
