import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { TrialCapture } from '../../lib/capture/capture.ts';
import { extraReplica } from '../../lib/jobs/extras.ts';
import { folderBlobs } from '../../lib/results/folder-blobs.ts';
import { logKey } from '../../lib/results/log-parts.ts';
import { folderWith } from '../cli/cli.ts';
import { planOf } from '../jobs/samples.ts';

const worker = { name: 'worker-0', role: 'worker', index: 0 };

/** What is kept of `replica` once `act` has used the capture. */
async function captured(replica, act) {
  const plan = await planOf({ metrics: [{ name: 'rate', file: 'result.json', path: 'rate' }] });
  const blobs = folderBlobs(folderWith());
  const capture = new TrialCapture({ id: 'run', world: { results: { blobs } } }, { id: 't', case: plan.cases[0] }, []);
  await act(capture);
  const { logs, files } = (await capture.close({ status: 'succeeded' })).capture;
  return { gap: logs[0].gap, files, log: await text(await blobs.stream(logKey('run', 't', replica.name))) };
}

it('takes neither doubt nor a value from an attempt that was followed by another', async () => {
  const kept = await captured(worker, async (capture) => {
    await capture.output(worker, 'result.json', Readable.from([Buffer.from('{"rate": 100}')]));
    capture.gap(worker, 'its pod is gone');
    capture.restart(worker);
    await capture.log(worker, Buffer.from('again\n'));
  });
  expect(kept).toEqual({ gap: undefined, files: [], log: '\n[eksbench: its pod is gone]\nagain\n' });
});

it('reports a gap in a workload’s log, and only marks one in an extra container’s', async () => {
  const lose = (replica) => captured(replica, (capture) => capture.gap(replica, 'rotated'));
  expect(await lose(worker)).toMatchObject({ gap: 'rotated', log: '' });
  expect(await lose(extraReplica(worker, 'proxy'))).toMatchObject({ gap: undefined, log: '\n[eksbench: rotated]\n' });
});
