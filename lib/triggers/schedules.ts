import { CreateScheduleCommand, SchedulerClient, UpdateScheduleCommand } from '@aws-sdk/client-scheduler';
import { sniffConfig } from '../config/sniff.ts';
import { loadPlan } from '../plan/load.ts';
import { faultOf, tolerate } from '../runtime/aws-errors.ts';
import { DROP_ZONE, deploymentOf } from '../runtime/deployment.ts';
import { InputError, messageOf } from '../runtime/errors.ts';
import { sha256Of } from '../runtime/hash.ts';
import type { World } from '../runtime/world.ts';
import type { Project } from '../source/project.ts';
import { type DroppedFile, findDropped, openDropped } from './dropped-file.ts';
import { firingInput, SCHEDULE_TRIGGER } from './rules.ts';
import { deleteSchedule } from './unschedule.ts';

/** Why the version of a config with this ETag has no schedule, though it asks for one. */
export interface Refusal {
  etag: string;
  reason: string;
}

/** A name holds 64 characters of a small alphabet, and a key anything. */
function scheduleName(key: string): string {
  const readable = key.slice(DROP_ZONE.length).replace(/[^\w.-]/g, '_');
  return `${readable.slice(-47)}-${sha256Of(key).slice(0, 16)}`;
}

/** Finds now what the first firing would refuse. A sync may not have brought a manifest yet, so that is left to the firing. */
async function requireSound(world: World, project: Project): Promise<void> {
  let incomplete = false;
  const readFile = async (path: string): Promise<string | undefined> => {
    const found = await project.read(path);
    incomplete ||= found === undefined;
    return found;
  };
  try {
    const { target, region } = await loadPlan(await project.config(), {
      file: project.name,
      readFile,
      trigger: SCHEDULE_TRIGGER,
    });
    const deployed = deploymentOf(world).region;
    if (target !== 'eks')
      throw new InputError(`its target is ${target}, and a deployment runs only eks: add \`cluster\``);
    if (region && region !== deployed)
      throw new InputError(`it is for ${region}, and this deployment is in ${deployed}`);
  } catch (error) {
    if (!(error instanceof InputError && incomplete)) throw error;
  }
}

async function putSchedule(world: World, key: string, expression: string): Promise<void> {
  const { scheduleGroup, scheduleTargetArn, roles } = deploymentOf(world);
  const schedule = {
    Name: scheduleName(key),
    GroupName: scheduleGroup,
    Description: key.slice(0, 512),
    ScheduleExpression: expression,
    FlexibleTimeWindow: { Mode: 'OFF' as const },
    Target: { Arn: scheduleTargetArn, RoleArn: roles.scheduler, Input: firingInput(key, 'config') },
  };
  const scheduler = world.aws(SchedulerClient);
  const updated = await tolerate(scheduler.send(new UpdateScheduleCommand(schedule)), 'missing');
  if (!updated) await scheduler.send(new CreateScheduleCommand(schedule));
}

async function follow(world: World, key: string, file: DroppedFile | undefined): Promise<Refusal | undefined> {
  const project = file && openDropped(world, file);
  const expression = project && sniffConfig(key, await project.config()).schedule;
  let refusal: Refusal | undefined;
  if (file && project && expression) {
    try {
      await requireSound(world, project);
      await putSchedule(world, key, expression);
      return undefined;
    } catch (error) {
      if (!(error instanceof InputError) && faultOf(error) !== 'invalid') throw error;
      refusal = { etag: file.etag, reason: messageOf(error) };
    }
  }
  await deleteSchedule(world, scheduleName(key));
  return refusal;
}

/**
 * Gives a key the schedule that its newest version asks for, or none. Events come in any order, so none is trusted,
 * and since two calls can overtake each other, each looks again after it has written.
 */
export async function syncSchedule(world: World, key: string): Promise<Refusal | undefined> {
  let file = await findDropped(world, key);
  for (;;) {
    const refusal = await follow(world, key, file);
    const newest = await findDropped(world, key);
    if (newest?.etag === file?.etag) return refusal;
    file = newest;
  }
}
