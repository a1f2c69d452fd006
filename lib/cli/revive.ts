import type { TargetName } from '../plan/plan.ts';
import { diskProject } from '../source/disk-project.ts';
import { stopRun } from '../steps/stop.ts';
import type { RunRef } from '../targets/target.ts';
import { driveRun } from './in-process.ts';

/** Takes a run whose CLI has died through the machine's last steps: publish, tear down, finish. */
export async function wrapUpDeadRun(run: RunRef, target: TargetName): Promise<void> {
  await stopRun(run, 'failed', 'the eksbench process that ran it died');
  await driveRun(run.world, { runId: run.id, recover: true }, { target, project: diskProject('') });
}
