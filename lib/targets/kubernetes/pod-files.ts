import { text } from 'node:stream/consumers';
import type { V1Pod } from '@kubernetes/client-node';
import { KEEPER, OUTPUT_PATH, RECEIVER } from '../../jobs/attach.ts';
import { sourceKey } from '../../results/layout.ts';
import { PermanentError } from '../../runtime/errors.ts';
import type { RunRef } from '../target.ts';
import type { ContainerRef } from './api.ts';
import { COMMANDS } from './commands.ts';
import { statusOf } from './pods.ts';
import type { Site } from './site.ts';

export const containerIn = ({ namespace }: Site, pod: string, container: string): ContainerRef => ({
  namespace,
  pod,
  container,
});

/** What a command prints. */
export async function runIn(
  site: Site,
  pod: string,
  container: string,
  command: string[],
  signal?: AbortSignal,
): Promise<string> {
  return text(await site.api.exec(containerIn(site, pod, container), command, { signal }));
}

export const awaitsSource = (pod: V1Pod): boolean =>
  statusOf(pod, RECEIVER)?.state?.running !== undefined && !pod.metadata?.deletionTimestamp;

/** Safe to repeat: the workload starts only once a whole copy has been unpacked. */
export async function sendSource(run: RunRef, site: Site, pod: string, signal?: AbortSignal): Promise<void> {
  const stdin = await run.world.results.blobs.stream(sourceKey(run.id));
  if (!stdin) throw new PermanentError(`the run's source is missing from ${sourceKey(run.id)}`);
  await text(await site.api.exec(containerIn(site, pod, RECEIVER), COMMANDS.unpackSource, { stdin, signal }));
}

/** Paths relative to `$EKSBENCH_OUTPUT`, in order. */
export async function listOutput(site: Site, pod: string, signal: AbortSignal): Promise<string[]> {
  const paths = (await runIn(site, pod, KEEPER, COMMANDS.listOutput, signal)).split('\0');
  const inside = paths.filter((path) => path.startsWith(`${OUTPUT_PATH}/`) && !path.split('/').includes('..'));
  return inside.map((path) => path.slice(OUTPUT_PATH.length + 1)).sort();
}
