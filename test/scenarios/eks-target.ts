import { loadPlan } from '../../lib/plan/load.ts';
import { RunState } from '../../lib/results/run-state.ts';
import { CLEARED_NOTE, clusterOf } from '../../lib/targets/eks/cluster-note.ts';
import { createCluster } from '../../lib/targets/eks/create-cluster.ts';
import { preflight } from '../../lib/targets/eks/preflight.ts';
import { startNodes } from '../../lib/targets/eks/start-nodes.ts';
import { startSystemNode } from '../../lib/targets/eks/start-system-node.ts';
import { teardown } from '../../lib/targets/eks/teardown.ts';
import { config, experiment, MINUTE } from './eks-runs.ts';

/** Drives one run's target functions without the state machine, so that a test decides what happens between them. */
export async function handDriven(stack, id, wanted = config(experiment('p4d.24xlarge', { replicas: 2 }))) {
  const { clock } = stack.sim;
  stack.sweeps = false;
  const options = { file: 'config.yaml', readFile: async () => undefined, target: 'eks', trigger: 'manual' };
  const replan = (instanceTypes) => loadPlan(JSON.stringify(wanted), { ...options, instanceTypes });
  const { plan } = await preflight(stack.world('plan'), await replan(), replan);

  function as(step) {
    const world = stack.world(step);
    return { id, world, plan, config: options.file, state: new RunState(world.results.blobs, id) };
  }

  async function finish(step, call) {
    for (let progress = await call(as(step)); progress.status === 'wait'; progress = await call(as(step))) {
      await clock.sleep(progress.seconds * 1000);
    }
  }

  const run = {
    as,
    finish,
    async cluster() {
      await finish('create-cluster', createCluster);
      await finish('start-system-node', startSystemNode);
      run.name = (await clusterOf(as('teardown'))).name;
      return run;
    },
    async nodes() {
      await run.cluster();
      await finish('start-nodes', (each) => startNodes(each, plan.pools[0]));
      await clock.sleep(8 * MINUTE);
      return run;
    },
    /** Leaves the proof that the clear-cluster step would. */
    cleared: (minutes) =>
      as('teardown').state.put(CLEARED_NOTE, { cluster: run.name, keepUntil: clock.now() + minutes * MINUTE }),
    /** Teardown gets no plan. */
    pass(succeeded = false) {
      const { world, state } = as('teardown');
      return teardown({ id, world, state }, { succeeded });
    },
    /** Gives the last pass. */
    async tearDown({ succeeded = false, minutes = 30 } = {}) {
      const until = clock.now() + minutes * MINUTE;
      for (;;) {
        const pass = await run.pass(succeeded);
        if (pass.status !== 'remaining' || clock.now() > until) return pass;
        await clock.sleep(pass.seconds * 1000);
      }
    },
  };
  return run;
}
