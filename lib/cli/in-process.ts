import { readFileSync } from 'node:fs';
import type { Definition } from '../engine/definition.ts';
import { lambdaFailure } from '../engine/failure.ts';
import { childOutput, execute, type Host } from '../engine/interpreter.ts';
import type { TargetName } from '../plan/plan.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import type { Project } from '../source/project.ts';
import { stepsFor } from '../steps/all.ts';
import type { RecoveryRequest, RunRequest } from '../steps/messages.ts';
import type { StepName } from '../steps/names.ts';
import { rootCause } from '../steps/record-failure.ts';
import type { Target, Wait } from '../targets/target.ts';

export interface Drive {
  target: TargetName;
  project: Project;
  /** Told what a step waits for, or that it no longer waits. */
  onWait?(step: StepName, on: string | undefined): void;
}

async function targetNamed(name: TargetName, config: string): Promise<Target> {
  if (name === 'kubernetes') return (await import('../targets/kubernetes/target.ts')).kubernetesTarget;
  return (await import('../targets/local/target.ts')).localTarget(config);
}

/** Interprets the machines that the stack deploys, with each Lambda's step called in this process. */
export async function driveRun(
  world: World,
  request: RunRequest | RecoveryRequest,
  { target, project, onWait }: Drive,
): Promise<void> {
  const { clock } = world;
  const machines: Record<'run' | 'pool', Definition> = JSON.parse(
    readFileSync(new URL('../workflow.json', import.meta.url), 'utf8'),
  );
  const steps = stepsFor({
    ...(await targetNamed(target, 'config' in request ? request.config : '')),
    name: target,
    open: () => project,
  });
  let progressedAt = clock.now();

  const host: Host = {
    async invokeFunction(name, payload) {
      try {
        const answer = (await steps[name as StepName](world, payload as never)) as Wait | { status?: 'done' };
        onWait?.(name as StepName, answer.status === 'wait' ? answer.on : undefined);
        if (answer.status !== 'wait') progressedAt = clock.now();
        return answer;
      } catch (error) {
        onWait?.(name as StepName, `another try, after: ${messageOf(error)}`);
        throw lambdaFailure(error);
      }
    },
    runExecution: async (_machine, _name, input, signal) =>
      childOutput(await execute(machines.pool, input, host, signal)),
    // A Wait is sized for AWS. Here asking again is free, so it is short while other steps are getting things done.
    sleep: (ms, signal, why) =>
      clock.sleep(why === 'wait' ? Math.min(ms, 2 + (clock.now() - progressedAt) / 4) : ms, signal),
    random: Math.random,
  };
  const outcome = await execute(machines.run, request, host);
  // The machine's own verdicts are in the record. Anything else means that the record could not be written.
  if (outcome.status === 'FAILED' && !outcome.error.startsWith('Run'))
    throw new Error(rootCause({ Error: outcome.error, Cause: outcome.cause }));
}
