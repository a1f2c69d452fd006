import { parseArgs } from 'node:util';
import { FUNCTIONS } from '../../lib/infra/function-specs.ts';
import { trialKey } from '../../lib/results/layout.ts';
import { config } from '../scenarios/configs.ts';
import { simulate } from '../sim/harness.ts';

const { values } = parseArgs({ options: { gb: { type: 'string', default: '5' } } });
const LINE = `${'step 1234 loss 0.6931 '.repeat(8)}score 41.5`;
const count = Math.ceil((Number(values.gb) * 1e9) / (LINE.length + 1));

// The simulated S3 keeps only the size of a large object, so that the memory measured is the pipeline's.
const sim = simulate({ lean: true, s3: { hollowAbove: 2 ** 20 } });
const stack = sim.deploy();
sim.workloads.script(() => ({ seconds: 600, lines: { count, text: () => LINE } }));
const before = process.cpuUsage();
const { id, status, reason, trials } = await stack.run(config());
const { user, system } = process.cpuUsage(before);

const log = sim.s3.buckets.get(stack.deployment.bucket).current(trialKey(id, trials[0].id, 'logs/worker-0.log'));
if (status !== 'succeeded' || log.size !== count * (LINE.length + 1))
  throw new Error(reason ?? `${log.size} bytes arrived`);
const { memoryMiB, timeoutSeconds } = FUNCTIONS['poll-status'];
console.log(`A trial that logs ${values.gb} GB in 10 minutes. Both figures include the simulation and every step.`);
console.table({
  'peak memory, MiB': { measured: Math.round(process.resourceUsage().maxRSS / 1024), 'one Lambda has': memoryMiB },
  'CPU seconds': { measured: Math.round((user + system) / 1e6), 'one Lambda has': timeoutSeconds },
});
