import { placementOf } from '../../jobs/placement.ts';
import { launchOnSite } from '../kubernetes/launch.ts';
import { type Capture, type JobEnd, type Progress, type Run, type TrialPlan, wait } from '../target.ts';
import { idOf, isRunning, poolInstances } from './nodes/instances.ts';
import { describeLoss } from './nodes/losses.ts';
import { POOL_NOTES, type TrialNodes } from './nodes/pool-notes.ts';
import { type NodeState, watchNodes } from './nodes/readiness.ts';
import { readRoster } from './nodes/roster.ts';
import { eksSite } from './site.ts';

/** Short enough that a run which is stopping is soon noticed. */
const WATCH_MS = 60_000;
/** The largest types boot for over 10 minutes, and EKS gives a node 15 to join. */
const BOOT_MINUTES = 20;

/** Says why a trial cannot have its nodes, and spares later trials the same wait. */
async function giveUp(run: Run, trial: TrialPlan, nodes: NodeState[], shed: string[]): Promise<JobEnd | undefined> {
  const { pool, case: testCase } = trial;
  const instances = (await poolInstances(run, pool.id)).filter((instance) => !shed.includes(idOf(instance)));
  const running = instances.filter(isRunning).map(idOf);
  const problemOf = (id: string): string | undefined =>
    (nodes.find(({ instance }) => instance === id) ?? { problem: 'has not joined the cluster' }).problem;
  const unready = running.filter(problemOf);
  await run.state.put(POOL_NOTES.overdue(pool.id), unready);
  const usable = nodes.filter(({ problem }) => !problem).length;
  if (usable >= testCase.nodeCount) return undefined;
  const short = running.length < testCase.nodeCount;
  const causes = short
    ? instances.filter((instance) => !isRunning(instance)).map(describeLoss)
    : unready.map((id) => `node ${id} ${problemOf(id)}`);
  const summary = `only ${usable} of ${testCase.nodeCount} nodes were usable after ${BOOT_MINUTES} minutes`;
  return { status: short ? 'no-capacity' : 'failed', reason: [summary, ...causes.slice(0, 5)].join('; ') };
}

export async function launchJob(
  run: Run,
  trial: TrialPlan,
  capture: Capture,
): Promise<Progress | { status: 'ended'; end: JobEnd }> {
  const { state, world } = run;
  const { pool } = trial;
  const site = await eksSite(run);
  const began = world.clock.now();
  const reading = readRoster(run, pool);
  const enough = async (nodes: NodeState[]): Promise<boolean> => {
    const { overdue, usableOf, count } = await reading;
    return overdue || usableOf(nodes).length >= count;
  };
  const [{ count, overdue, original, shed, present, usableOf }, nodes] = await Promise.all([
    reading,
    watchNodes({ api: site.api, clock: world.clock, ms: WATCH_MS }, trial, enough),
  ]);
  const usable = usableOf(nodes);

  if (usable.length < count) {
    const since = overdue ? 0 : await state.create(POOL_NOTES.waitingSince(pool.id, trial.id), began);
    if (world.clock.now() - since < BOOT_MINUTES * 60_000) return wait(0, `${count - usable.length} of ${count} nodes`);
    const end = await giveUp(run, trial, present(nodes), shed);
    if (end) return { status: 'ended', end };
  }

  const instances = usable.map(({ instance }) => instance);
  const replacements = instances.filter((instance) => !original.includes(instance));
  const placement = placementOf(run.plan, trial.case);
  // A terminated node still looks Ready to the scheduler for a while.
  if (usable.length < nodes.length) placement.hostnames = usable.map(({ hostname }) => hostname);
  const [launched] = await Promise.all([
    launchOnSite(run, site, trial, placement, capture),
    state.put(POOL_NOTES.trialNodes(pool.id, trial.id), { instances, replacements } satisfies TrialNodes),
  ]);
  return launched;
}
