import { fork } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { casesOf, faultPoints } from './cases.ts';

const { values } = parseArgs({
  options: {
    /** The fraction of the cases to run, chosen by `seed`. */
    share: { type: 'string', default: '1' },
    seed: { type: 'string', default: '0' },
    schedules: { type: 'string', default: '2000' },
    /** A regular expression for a case's id and call, such as `^fsx/412/3 ` or `teardown:`. */
    only: { type: 'string', default: '' },
    jobs: { type: 'string', default: String(availableParallelism()) },
    shard: { type: 'string' },
  },
});

// Every read of a missing key makes an error, and stacks are slow to make.
Error.stackTraceLimit = 0;

const draw = (id) => createHash('sha256').update(`${values.seed} ${id}`).digest().readUInt32BE() / 2 ** 32;
const points = await faultPoints();
const cases = casesOf(points, Number(values.schedules)).filter(
  ({ id, where }) => new RegExp(values.only).test(`${id} ${where}`) && draw(id) < Number(values.share),
);

async function work(shard) {
  for (const { id, group, where, covers, play } of cases.filter((_, index) => index % Number(values.jobs) === shard)) {
    const { problems } = await play();
    await new Promise((resolve) => process.send({ id, group, where, covers, problems }, resolve));
  }
  process.disconnect();
}

async function lead() {
  const counts = {};
  let played = 0;
  const note = ({ id, group, where, covers, problems }) => {
    for (const covered of covers) {
      counts[covered] ??= { cases: 0, runs: 0, failed: 0 };
      counts[covered].cases++;
    }
    counts[group].runs++;
    if (problems.length > 0) {
      counts[group].failed++;
      console.log(`${id} (${group}; ${where}): ${problems.join('; ')}`);
    }
    if (++played % 1000 === 0) console.error(`${played} of ${cases.length}`);
  };
  const execArgv = [...process.execArgv, '--max-semi-space-size=64'];
  const start = (shard) =>
    fork(import.meta.filename, [...process.argv.slice(2), `--shard=${shard}`], { execArgv }).on('message', note);
  await Promise.all(Array.from({ length: Number(values.jobs) }, (_, shard) => once(start(shard), 'close')));

  const sizes = Object.entries(points).map(([subject, { length }]) => `${subject} ${length}`);
  const failed = Object.values(counts).reduce((sum, count) => sum + count.failed, 0);
  console.table(counts);
  console.log(`Fault points: ${sizes.join(', ')}. ${played} of ${cases.length} runs made, ${failed} failed.`);
  if (failed > 0 || played === 0 || played < cases.length) process.exitCode = 1;
}

await (values.shard ? work(Number(values.shard)) : lead());
