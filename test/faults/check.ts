import { isDeepStrictEqual } from 'node:util';
import { jobName, TRIAL_LABEL } from '../../lib/jobs/names.ts';
import { ACTIVE, runKey } from '../../lib/results/layout.ts';
import { linesOf, SUBJECTS, scoreOf, TRIAL_SECONDS } from './subjects.ts';

/** From a node's last trial to the end of its billing, by the number of faults. */
const RELEASE_MS = { none: 12_000, one: 60_000 };
const hasSucceeded = ({ status }) => status === 'succeeded';

function* accountProblems({ sim, stack, neighbours }) {
  for (const { type, id } of sim.leftovers()) yield `left behind: ${type} ${id}`;
  for (const key of sim.missing()) yield `deleted what is not ours: ${key}`;
  const { bucket } = stack.deployment;
  for (const key of sim.s3.keys(bucket, ACTIVE)) yield `never closed: ${key}`;
  for (const key of sim.s3.keys(bucket, 'leases/slots/')) {
    if (/"runId":"/.test(sim.s3.text(bucket, key))) yield `never freed: ${key}`;
  }
  if (sim.s3.keys('datasets').length !== 1) yield 'the dataset was changed';
  for (const neighbour of neighbours) {
    const record = neighbour.records().find(({ name }) => name === 'neighbour');
    if (record?.status !== 'succeeded') yield `a neighbour's run was harmed: ${record?.reason}`;
  }
}

function* trialProblems({ sim, stack }, { id }, trial, index) {
  const path = (file) => `trials/${trial.id}/${file}`;
  const starts = sim.workloads.started.filter(({ pod }) => pod.metadata.labels[TRIAL_LABEL] === jobName(id, { index }));
  if (starts.length > trial.replicas) yield `a trial ran more than once: ${trial.id}`;
  if (['pending', 'running'].includes(trial.status)) yield `a trial is still ${trial.status}: ${trial.id}`;
  const versions = sim.s3.buckets.get(stack.deployment.bucket).versions.get(runKey(id, path('trial.json'))) ?? [];
  const saved = versions.map(({ chunks }) => JSON.parse(Buffer.concat(chunks).toString()));
  if (saved.some(hasSucceeded) && !hasSucceeded(trial)) yield `a finished trial became ${trial.status}: ${trial.id}`;
  if (!hasSucceeded(trial)) return;
  if (starts.length < trial.replicas) yield `a trial succeeded without running: ${trial.id}`;
  if (trial.metrics.score?.value !== scoreOf(index)) yield `a trial has the wrong number: ${trial.id}`;
  if (!isDeepStrictEqual(saved.at(-1), trial)) yield `trial.json and run.json differ: ${trial.id}`;
  for (let rank = 0; rank < trial.replicas; rank++) {
    const log = stack.file(id, path(`logs/worker-${rank}.log`));
    if (log !== `${linesOf(index).join('\n')}\n`) yield `a log is lost or doubled: ${trial.id} ${JSON.stringify(log)}`;
  }
}

function* indexProblems({ sim, stack }, record) {
  const items = sim.dynamodb.items(stack.deployment.table).filter(({ sk }) => sk.S === record.id);
  const rows = items.map(({ data }) => JSON.parse(data.S));
  const summaries = rows.filter((row) => row.id);
  const agrees = (row) => row.status === record.status && row.teardown === record.teardown.status;
  if (summaries.length === 0 || !summaries.every(agrees)) yield 'the index disagrees with the record';
  const indexed = rows.flatMap((row) => row.metrics?.score.samples ?? []).sort();
  const finished = record.trials.filter(hasSucceeded).map(({ metrics }) => metrics.score?.value);
  if (!isDeepStrictEqual(indexed, finished.sort()))
    yield `the index lacks or doubles a trial: ${indexed} for ${finished}`;
}

function* gpuProblems({ sim }, releaseMs) {
  const billedUntil = new Map(sim.compute.bill().items.map(({ id, end }) => [id, end]));
  for (const { id, node } of sim.compute.instances().filter(({ gpu }) => gpu)) {
    const last = sim.workloads.started.findLast(({ pod }) => pod.spec.nodeName === node?.name);
    if (!last || billedUntil.get(id) > last.at + TRIAL_SECONDS * 1000 + releaseMs) yield `a GPU was left idle: ${id}`;
  }
}

function* runProblems(scene, id, mustSucceed) {
  const record = scene.stack.record(id);
  if (!record) return yield `a run has no record: ${id}`;
  const { status, reason, trials, teardown } = record;
  const aborted = scene.aborted.has(id);
  const allowed = ['succeeded', ...(aborted ? ['cancelled'] : []), ...(mustSucceed ? [] : ['failed'])];
  if (!allowed.includes(status)) yield `the run ended as ${status}: ${reason}`;
  if (status === 'succeeded' && !(trials.length > 0 && trials.every(hasSucceeded)))
    yield 'the run succeeded without its trials';
  const ended = scene.execution(id).status;
  if (!aborted && (ended === 'SUCCEEDED') !== (status === 'succeeded')) yield `a ${status} run's execution is ${ended}`;
  if (!['clean', 'kept-warm'].includes(teardown.status)) yield `the teardown is still ${teardown.status}`;
  if (!scene.sim.events.sent.some(({ detail }) => detail.id === id)) yield 'the end was never announced';
  for (const [index, trial] of trials.entries()) yield* trialProblems(scene, record, trial, index);
  yield* indexProblems(scene, record);
}

/** What is wrong once a scene has been played. Unless `faults` is 'several', only an abort may cost a trial. */
export function problemsOf(scene, faults) {
  const mustSucceed = faults !== 'several';
  const undelivered = scene.sim.lambda.dropped.filter(({ event }) => event.source === 'aws.s3').length;
  const unstarted = SUBJECTS[scene.subject].length - scene.victims.length;
  return [
    ...(unstarted < 0 || unstarted > (mustSucceed ? 0 : undelivered) ? [`${scene.victims.length} runs started`] : []),
    ...accountProblems(scene),
    ...(faults === 'none' && scene.subject === 'warm' && scene.keptWarm < 2 ? ['a cluster was not kept warm'] : []),
    ...scene.keptOnWarmCluster.map((what) => `a warm cluster kept ${what}`),
    ...(mustSucceed && scene.aborted.size === 0 ? gpuProblems(scene, RELEASE_MS[faults]) : []),
    ...scene.victims.flatMap((id) => [...runProblems(scene, id, mustSucceed)]),
  ];
}
