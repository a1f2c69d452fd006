import { DeleteScheduleCommand, paginateListSchedules, SchedulerClient } from '@aws-sdk/client-scheduler';
import { tolerate } from '../runtime/aws-errors.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';
import { everyPage } from '../targets/eks/pages.ts';

export async function deleteSchedule(world: World, name: string): Promise<void> {
  const command = new DeleteScheduleCommand({ Name: name, GroupName: deploymentOf(world).scheduleGroup });
  await tolerate(world.aws(SchedulerClient).send(command), 'missing');
}

export async function deleteAllSchedules(world: World): Promise<void> {
  const client = world.aws(SchedulerClient);
  const pages = paginateListSchedules({ client }, { GroupName: deploymentOf(world).scheduleGroup });
  for (const { Name = '' } of await everyPage(pages, (page) => page.Schedules)) await deleteSchedule(world, Name);
}
