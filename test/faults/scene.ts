import { POOL_LABEL, TRIAL_LABEL } from '../../lib/jobs/names.ts';
import { ACTIVE } from '../../lib/results/layout.ts';
import { DEPLOYMENT_TAG, RUN_TAG } from '../../lib/runtime/deployment.ts';
import { executionArn } from '../../lib/steps/executions.ts';
import { clusterPrefix } from '../../lib/targets/eks/tags.ts';
import { writeLog } from '../sim/aws/logs.ts';
import { simulate } from '../sim/harness.ts';
import { linesOf, NEIGHBOUR, QUICK_MODEL, SUBJECTS, TRIAL_SECONDS } from './subjects.ts';

const SWEEP_MS = 17 * 60_000;
const MOST_SWEEPS = 8;

/** An account in which a victim runs beside a bystander's cluster, a second deployment and a concurrent run. */
export class Scene {
  /** The victim's run ids, as they start. */
  victims = [];
  /** Those of them that were aborted while running. */
  aborted = new Set();
  /** How many runs kept their cluster warm, and what they left on it. */
  keptWarm = 0;
  keptOnWarmCluster = [];
  #execution = new Map();

  /**
   * `liveRuns` is how many deployments run a config beside the victim, 0 to 2. With none, the concurrent run is a
   * cluster whose execution never ends, which takes half the time to play. Other options are the simulation's.
   */
  constructor(subject, { liveRuns = 0, ...options } = {}) {
    const sim = simulate({ model: QUICK_MODEL, lean: true, ...options });
    const stack = sim.deploy();
    const { vpcId, subnetIds } = stack.deployment;
    const second = liveRuns > 1 ? sim.deploy({ name: 'second', vpcId, subnetIds }) : undefined;
    Object.assign(this, { subject, sim, stack, neighbours: [stack, second].slice(0, liveRuns) });
    if (liveRuns === 0) this.#plantConcurrentRun();
    sim.s3.put('datasets', 'data/shard', { size: 2 ** 20 });
    sim.compute.plantCluster('bystander');
    sim.baseline();
    sim.workloads.datasetSeconds = 5;
    sim.workloads.script(({ metadata: { labels } }) => {
      const isTrial = this.victims.includes(labels[RUN_TAG]) && labels[TRIAL_LABEL];
      return isTrial ? { seconds: TRIAL_SECONDS, lines: linesOf(labels[TRIAL_LABEL].match(/\d+$/)[0]) } : undefined;
    });
    sim.machines.onStart = (execution) => this.#notice(execution);
    sim.compute.on('node-joined', ({ cluster, nodegroup }) => nodegroup === 'system' && this.#litter(cluster));
  }

  #plantConcurrentRun() {
    const { id, runMachineArn: stateMachineArn } = this.stack.deployment;
    const name = 'concurrent';
    const execution = { name, stateMachineArn, executionArn: executionArn(stateMachineArn, name), status: 'RUNNING' };
    this.sim.machines.executions.set(execution.executionArn, execution);
    this.sim.compute.plantCluster(clusterPrefix(id) + name, { tags: { [DEPLOYMENT_TAG]: id, [RUN_TAG]: name } });
  }

  #notice(execution) {
    if (!JSON.parse(execution.input).config?.includes('victim')) return;
    this.victims.push(execution.name);
    this.#execution.set(execution.name, execution);
    // Another deployment's run of the very same id.
    const tags = { [DEPLOYMENT_TAG]: 'elsewhere', [RUN_TAG]: execution.name };
    this.sim.adopt(() => this.sim.compute.plantCluster(`elsewhere-${execution.name}`, { tags }));
  }

  /** What a user's chart might make from inside the cluster. A cluster with any of it is never kept warm. */
  #litter(cluster) {
    if (this.subject === 'warm' || !this.victims.some((id) => cluster.endsWith(id))) return;
    for (const kind of ['classic', 'controller']) this.sim.compute.plantLoadBalancer(cluster, kind);
    this.sim.compute.plantVolume(cluster);
    writeLog(this.sim.compute.state, `/aws/containerinsights/${cluster}/performance`, cluster);
  }

  /** The victim's run that a call is made for, or `true` for the call that starts one. */
  victimOf({ caller, input }) {
    const event = caller.event ?? input.Payload ?? JSON.parse(input.input);
    const id = event.runId ?? event.detail?.name;
    return this.victims.includes(id) ? id : event.detail?.object?.key.includes('victim');
  }

  execution(runId) {
    return this.#execution.get(runId);
  }

  abort(runId) {
    if (this.execution(runId)?.status !== 'RUNNING') return;
    this.aborted.add(runId);
    this.execution(runId).end('ABORTED');
  }

  #inspectWarmCluster(runId) {
    if (this.stack.record(runId)?.teardown.status !== 'kept-warm') return;
    this.keptWarm++;
    const held = this.sim.leftovers();
    const clusters = held.filter(({ type, tags }) => type === 'cluster' && tags[RUN_TAG] === runId);
    const objects = clusters.flatMap(({ id }) => this.sim.kubernetes(id)?.store.all() ?? []);
    const isRuns = ({ type, tags }) =>
      tags[RUN_TAG] === runId && (type === 'pod-identity-association' || tags[POOL_LABEL]);
    this.keptOnWarmCluster.push(
      ...held.filter(isRuns).map(({ type, id }) => `${type} ${id}`),
      ...objects
        .filter(({ metadata }) => metadata.labels?.[RUN_TAG])
        .map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    );
  }

  /** Runs everything, and then lets sweeps come until they have closed every run. */
  async play(mostSweeps = MOST_SWEEPS) {
    const { sim, stack } = this;
    for (const neighbour of this.neighbours) neighbour.drop('neighbour.yaml', NEIGHBOUR);
    for (const config of SUBJECTS[this.subject]) {
      stack.drop('victim.yaml', config);
      await sim.settle();
      this.#inspectWarmCluster(this.victims.at(-1));
    }
    // Sweeps have come on schedule so far. From here each waits until no Lambda of the run can be alive.
    stack.sweeps = false;
    const isOpen = () => sim.s3.keys(stack.deployment.bucket, ACTIVE).length > 0 || sim.leftovers().length > 0;
    for (let sweeps = 0; sweeps < mostSweeps && isOpen(); sweeps++) {
      await sim.clock.sleep(SWEEP_MS);
      stack.sweep();
      await sim.settle();
    }
    return this;
  }
}
