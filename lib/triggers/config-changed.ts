import { parse } from 'node:path/posix';
import { unescape as percentDecode } from 'node:querystring';
import { hasConfigExtension, sniffConfig } from '../config/sniff.ts';
import { runIdFor } from '../results/run-id.ts';
import { DROP_ZONE, deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import { recordWithoutRunning } from '../steps/outcomes.ts';
import { startRun } from '../steps/start.ts';
import { type DroppedFile, findDropped, openDropped, realVersion } from './dropped-file.ts';
import { syncSchedule } from './schedules.ts';

export interface ObjectEvent {
  time: string;
  'detail-type': 'Object Created' | 'Object Deleted';
  detail: { object: { key: string; 'version-id'?: string; etag?: string; sequencer?: string } };
}

const TRIGGER = 'drop';

/** Accounts differ on whether EventBridge form-encodes a key as S3's other notifications do, so both readings are tried. */
function readingsOf(key: string): string[] {
  const keys = new Set([key, percentDecode(key.replaceAll('+', ' '))]);
  return [...keys].filter((each) => each.startsWith(DROP_ZONE) && hasConfigExtension(each));
}

/** The file that the event speaks of, unless it has since been deleted or, without versioning, replaced. */
async function createdFile(world: World, { detail: { object } }: ObjectEvent): Promise<DroppedFile | undefined> {
  const version = realVersion(object['version-id']);
  for (const key of readingsOf(object.key)) {
    const file = await findDropped(world, key, version);
    if (file && (version || file.etag === object.etag?.replaceAll('"', ''))) return file;
  }
  return undefined;
}

/** Each drop has its own id, and each delivery of its event the same one. */
function runIdOf(file: DroppedFile, event: ObjectEvent): string {
  if (file.version) return runIdFor(file.droppedAt, `${file.url}?${file.version}`);
  return runIdFor(Date.parse(event.time), `${file.url}#${event.detail.object.sequencer}`);
}

/** Runs a dropped config once, and makes its schedule agree with what the bucket now holds. */
export async function configChanged(world: World, event: ObjectEvent): Promise<void> {
  const file = event['detail-type'] === 'Object Created' ? await createdFile(world, event) : undefined;
  if (!file) {
    for (const key of readingsOf(event.detail.object.key)) await syncSchedule(world, key);
    return;
  }
  const runId = runIdOf(file, event);
  const {
    config,
    schedule,
    name = parse(file.key).name,
  } = sniffConfig(file.key, await openDropped(world, file).config());
  if (config && !schedule) {
    const request = { runId, config: file.url, version: file.version, trigger: TRIGGER };
    await startRun(world, deploymentOf(world).runMachineArn, request);
    world.log.info('Started a run', { runId, key: file.key });
  }
  const refusal = await syncSchedule(world, file.key);
  if (schedule && refusal?.etag === file.etag) {
    const reason = `${file.key} is not scheduled:\n${refusal.reason}`;
    await recordWithoutRunning(world, { runId, name, trigger: TRIGGER, status: 'failed', reason });
  }
}
