import { basename } from 'node:path';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import pMap from 'p-map';
import { runKey, stateKey } from '../results/layout.ts';
import type { RunRecord } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { readRun } from '../results/runs.ts';
import { UPLOADS } from '../runtime/deployment.ts';
import { messageOf } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';
import { archiveOf } from '../source/archive.ts';
import type { Project } from '../source/project.ts';
import { uploadKey } from '../source/s3-project.ts';
import { describeExecution, executionArn } from '../steps/executions.ts';
import type { RunRequest } from '../steps/messages.ts';
import { planFor } from '../steps/plan.ts';
import { startRun } from '../steps/start.ts';
import type { SweepOptions, Swept } from '../steps/sweep.ts';
import type { RunRef } from '../targets/target.ts';
import type { Progress } from './progress.ts';
import type { Stack } from './stack.ts';

const LOOK_MS = 3000;
/** A sweep comes every 5 minutes, and a teardown gives up after 45. */
const RECOVERY_MS = 60 * 60_000;
/** Outlasts a network outage. Credentials that have expired may never come back. */
const BLIND_MS = 15 * 60_000;

/** Uploads the config and what it refers to, outside the drop zone so that no second run starts, and starts the run. */
export async function startOnStack(world: World, stack: Stack, request: RunRequest, project: Project): Promise<void> {
  const { blobs } = world.results;
  const { runId } = request;
  const read: Project['read'] = async (path) => {
    const text = await project.read(path);
    if (text !== undefined) await blobs.put(uploadKey(runId, path), text);
    return text;
  };
  for (const source of (await planFor({ ...project, read }, request)).sources) {
    if (source.type !== 'folder') continue;
    await blobs.put(
      uploadKey(runId, source.path),
      await archiveOf((folder) => project.copyFolder(source.path, folder)),
    );
  }
  const key = `${UPLOADS}${runId}/${basename(request.config)}`;
  await blobs.put(key, await project.config());
  await startRun(world, stack.runMachineArn, { ...request, config: blobs.locate(key) });
}

/** Until the teardown has a result. If the execution dies, the deployment's recovery gives it. */
export async function followExecution({ id, world }: RunRef, stack: Stack, progress: Progress): Promise<void> {
  const over = new AbortController();
  let aliveAt = world.clock.now();
  const onLook = async (record: RunRecord | undefined): Promise<void> => {
    const settled = record !== undefined && record.teardown.status !== 'pending';
    const { status } = await describeExecution(world, executionArn(stack.runMachineArn, id));
    if (status === 'RUNNING') aliveAt = world.clock.now();
    else if (settled || world.clock.now() > aliveAt + RECOVERY_MS) over.abort();
  };
  await progress.follow(LOOK_MS, over.signal, onLook, BLIND_MS).catch((error) => {
    throw new Error(
      `lost sight of run ${id} (${messageOf(error)}). It goes on by itself: see \`eksbench show ${id} --stack ${stack.name}\`.`,
    );
  });
  if ((await readRun(world.results.blobs, id))?.teardown.status === 'pending') {
    throw new Error(
      `run ${id} has ended, but its teardown is not confirmed. Run \`eksbench sweep --stack ${stack.name}\`.`,
    );
  }
}

/** The sweep runs in the deployment, under its own role. */
export async function sweepStack(world: World, stack: Stack, options: SweepOptions): Promise<Swept[]> {
  const command = new InvokeCommand({ FunctionName: stack.sweepFunction, Payload: JSON.stringify(options) });
  const { Payload, FunctionError } = await world.aws(LambdaClient).send(command);
  const answer = JSON.parse(Payload?.transformToString() || '[]');
  if (FunctionError) throw new Error(`the deployment's sweep failed: ${answer.errorMessage}`);
  return answer;
}

export async function copyRun({ id, world }: RunRef, to: Results): Promise<void> {
  const { blobs } = world.results;
  const files = (await blobs.list(runKey(id, ''))).filter(({ key }) => !key.startsWith(stateKey(id, '')));
  await pMap(files, async ({ key }) => to.blobs.put(key, (await blobs.stream(key)) ?? ''), { concurrency: 16 });
  const record = await readRun(to.blobs, id);
  if (record) await to.index.put(record);
}
