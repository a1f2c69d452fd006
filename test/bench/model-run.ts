import { CATALOGUE } from '../../lib/plan/catalogue.ts';
import { EFA_LINE } from '../scenarios/configs.ts';
import { typeOf } from '../sim/aws/ec2/instance-types.ts';
import { simulate } from '../sim/harness.ts';

const IMAGE = 'public.ecr.aws/example/workload:1';
const sum = (values) => values.reduce((total, value) => total + value, 0);

function configOf({ name, instanceType, nodeCounts, repeat, trialSeconds, storage }, keepWarm) {
  return {
    name,
    limits: { maxCost: 1_000_000, maxDuration: '200h' },
    cluster: { keepWarm, nodes: { instanceType } },
    storage: storage && { data: { type: storage, dataset: 's3://datasets/data/' } },
    experiments: [
      {
        name: 'train',
        image: IMAGE,
        command: `echo ${EFA_LINE}; sleep ${trialSeconds}; echo score 1`,
        replicas: '${{ matrix.nodes }}',
        matrix: { nodes: nodeCounts },
        repeat,
        // A model may make a boot, a pull or a trial as long as it likes.
        startTimeout: '100h',
        stallTimeout: '100h',
        metrics: [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }],
      },
    ],
  };
}

/** The simulated AWS knows fewer types than the catalogue, and a model may name any. */
function offer({ compute }, name) {
  const type = CATALOGUE.get(name);
  if (!type || typeOf(compute.state, name)) return;
  const { model = '', count = 0 } = type.accelerator ?? {};
  const network = [type.networkCards, type.efaInterfaces];
  const price = type.price?.usdPerHour ?? 1;
  compute.addInstanceType([
    name,
    type.vcpus,
    type.memoryMiB / 1024,
    model,
    count,
    ...network,
    type.instanceStorageGB,
    price,
  ]);
}

function account(model, { instanceType, imageGB, datasetSeconds = 0 }) {
  const sim = simulate({ model });
  offer(sim, instanceType);
  sim.workloads.imageGB = (image) => (image === IMAGE ? imageGB : 0);
  sim.workloads.datasetSeconds = datasetSeconds;
  sim.s3.put('datasets', 'data/shard', { size: 2 ** 30 });
  return sim.deploy();
}

/** Runs the scenario once, and gives the seconds from the drop until every replica of the first trial runs. */
async function firstTrialSeconds(stack, scenario, keepWarm) {
  const { clock, workloads } = stack.sim;
  const [droppedAt, earlier] = [clock.now(), workloads.started.length];
  const record = await stack.run(configOf(scenario, keepWarm));
  const teardown = keepWarm ? 'kept-warm' : 'clean';
  if (record.status !== 'succeeded' || record.teardown.status !== teardown) {
    throw new Error(`${scenario.name} ended ${record.status} and ${record.teardown.status}: ${record.reason}`);
  }
  const starts = workloads.started.slice(earlier);
  const expected = sum(scenario.nodeCounts) * scenario.repeat;
  if (starts.length !== expected) throw new Error(`${scenario.name} ran ${starts.length} pods, not ${expected}`);
  const jobOf = ({ pod }) => pod.metadata.ownerReferences[0].uid;
  return (starts.findLast((start) => jobOf(start) === jobOf(starts[0])).at - droppedAt) / 1000;
}

/** The idle node-seconds before each node's first trial, between its trials, and after its last. */
function idleParts({ compute, workloads }, { trialSeconds }, nodeNames) {
  const parts = { before: 0, between: 0, after: 0 };
  for (const { id, start: launchedAt, end: billedUntil } of compute.bill().items.filter(({ gpu }) => gpu)) {
    const starts = workloads.started.filter(({ pod }) => pod.spec.nodeName === nodeNames.get(id)).map(({ at }) => at);
    const [first = launchedAt, last] = [starts[0], starts.at(-1)];
    const end = last ? last + trialSeconds * 1000 : first;
    parts.before += (first - launchedAt) / 1000;
    parts.between += (end - first) / 1000 - starts.length * trialSeconds;
    parts.after += (billedUntil - end) / 1000;
  }
  return parts;
}

/** One run on a new control plane, and in another account a second run on a warm one. The bill is the simulation's. */
export async function measure(model, scenario) {
  const [cold, warm] = [account(model, scenario), account(model, scenario)];
  // EC2 forgets an instance an hour after its end.
  const nodeNames = new Map();
  cold.sim.compute.on('node-joined', ({ instanceId, name }) => nodeNames.set(instanceId, name));
  const first = await firstTrialSeconds(cold, scenario);
  await firstTrialSeconds(warm, scenario, '2h');
  const busy = sum(scenario.nodeCounts) * scenario.repeat * scenario.trialSeconds;
  return {
    idleNodeSeconds: cold.sim.compute.bill().gpuNodeSeconds - busy,
    firstTrialSeconds: first,
    warmFirstTrialSeconds: await firstTrialSeconds(warm, scenario, '2h'),
    parts: idleParts(cold.sim, scenario, nodeNames),
  };
}
