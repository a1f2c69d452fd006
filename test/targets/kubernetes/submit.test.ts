import { expect, it } from 'vitest';
import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { submit } from '../../../lib/targets/kubernetes/submit.ts';

const EARLY = 'admission webhook denied the request: specified trainingRuntime must be created before the TrainJob';

/** Submits a job that the cluster refuses so many times, and gives the number of tries. */
async function tries(message, refusals, existing = []) {
  let count = 0;
  const apply = async () => {
    if (++count <= refusals) throw new KubeError(403, message);
  };
  const list = async () => existing;
  await submit({ apply, list }, { sleep: async () => {} }, [{ kind: 'TrainJob', metadata: { name: 'train' } }]);
  return count;
}

it('waits a little for Trainer to learn of a new runtime, and for no other refusal', async () => {
  expect(await tries(EARLY, 2)).toBe(3);
  await expect(tries(EARLY, 100)).rejects.toThrow(EARLY);
  await expect(tries('must not have reserved envs', 1)).rejects.toThrow('reserved');
});

it('can be repeated on a job whose webhook allows no update', async () => {
  expect(await tries('admission webhook denied the request: job updates may not change fields', 1, [{}])).toBe(1);
});
